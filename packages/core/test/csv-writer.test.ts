import { CsvWriter, parseJson } from '@red/core/internal';
import { expect, test } from 'vitest';

const csvLine = (values) => new CsvWriter().line(values);

test.each(['=1+1', '+1', '@SUM(A1)', '-1+1', '-A1', '- 1+1', '＝1', '-1e5-cmd'])(
  '%s cannot start a formula',
  (text) => {
    expect(csvLine([text])).toBe(`'${text}\r\n`);
  },
);

test('space before a formula does not hide it', () => {
  expect(csvLine([' =1', '\t1', '\n=1'])).toBe(`' =1,"'\t1","'\n=1"\r\n`);
});

test('negative numbers stay numbers in every format', () => {
  expect(csvLine([-5, -1e-7, '-0.10', '-.5', '-1.234,50'])).toBe('-5,-1e-7,-0.10,-.5,"-1.234,50"\r\n');
});

test('NULL, empty text and the digits of JSON are kept', () => {
  expect(csvLine([null, '', parseJson('[9007199254740993]'), 'a"b'])).toBe(
    ',"",[9007199254740993],"a""b"\r\n',
  );
});

test('a lone sign is no formula, and neither is a number of the program', () => {
  const writer = new CsvWriter();
  expect(writer.line(['-', '+', '=', '@', '- ', -Infinity])).toBe('-,+,=,@,- ,-Infinity\r\n');
  expect(writer.guarded).toBe(0);
});

test('guarded values are counted, and the exact form has none', () => {
  const [safe, exact] = [new CsvWriter(), new CsvWriter(true)];
  const values = ['=1', "'=1", "'tis", '+49 30'];
  expect([safe.line(values), safe.guarded]).toEqual(["'=1,''=1,'tis,'+49 30\r\n", 3]);
  expect([exact.line(values), exact.guarded]).toEqual(["=1,'=1,'tis,+49 30\r\n", 0]);
  expect(["'=1", "''=1", "'tis", '=1'].map(CsvWriter.looksGuarded)).toEqual([true, true, false, false]);
});
