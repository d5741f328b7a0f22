import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { limits } from '@red/core/internal';
import { describe, expect, test } from 'vitest';
import { extractOf, failure, knowing, rowsOf } from './read-csv.js';

const clean = [
  { id: '1', name: 'Ann', city: 'Köln' },
  { id: '2', name: 'B, "b"', city: null },
];
const table = 'id,name,city\n1,Ann,Köln\n2,"B, ""b""",\n';
const withSeparator = (separator) => table.replace(/,(?! )/g, separator);
const known = knowing('id', 'name', 'city');

describe('a file as people save it', () => {
  test.each(
    Object.entries({
      commas: table,
      semicolons: withSeparator(';'),
      tabs: withSeparator('\t'),
      pipes: withSeparator('|'),
      'a sep= line': `sep=^\r\n${withSeparator('^')}`,
      'a byte order mark': `\ufeff${table.replace('id', '"id"')}`,
      CRLF: table.replaceAll('\n', '\r\n'),
      CR: table.replaceAll('\n', '\r'),
      'mixed line ends and no last one': table.replace('\n', '\r').replace('\n', '\r\n').trimEnd(),
      'empty rows': `\n  \n${table.replaceAll('\n', '\n\n,,\n \t\n')}`,
      'more empty rows than one batch': '\n'.repeat(600_000) + table,
      'titles and a gap': `"Q1" customers\nBy Ann, 1 March\n\n${table}`,
      'padded titles': `Customers;;\nDate;2026-03-01;\n${withSeparator(';')}`,
      'trailing empty columns': table.replaceAll('\n', ',,\n'),
      'trailing separators in the header only': table.replace('\n', ',,\n'),
      'a space after each separator': withSeparator(', '),
      'spaces around names and quotes': table.replace('id,', ' id ,').replace(/"B.*"/, '  $& '),
    }),
  )('reads the same with %s', async (_, text) => {
    expect(await rowsOf(text)).toEqual(clean);
    const { header, records } = await extractOf(text, {}, known);
    expect([header, ...records]).toEqual([Object.keys(clean[0]), ...clean.map(Object.values)]);
  });

  const spectrum = new URL('../../../../shared/data/csv-spectrum/', import.meta.url);
  test.skipIf(!existsSync(spectrum))('reads all of csv-spectrum', async () => {
    const names = readdirSync(new URL('csvs', spectrum));
    expect(names.length).toBeGreaterThan(10);
    for (const name of names) {
      const expected = JSON.parse(readFileSync(new URL(`json/${name.replace('.csv', '.json')}`, spectrum)));
      expect(await rowsOf(new URL(`csvs/${name}`, spectrum)), name).toEqual(expected);
    }
  });
});

describe('the header', () => {
  test('is found by known names below a title that nothing sets off', async () => {
    expect(await extractOf(`Customers\n${table}`, {}, known)).toMatchObject({ lines: [3, 4] });
    await expect(rowsOf(`Customers\n${table}`)).rejects.toEqual(failure('INVALID_CSV', /line 2.*skipLines/));
    expect(await rowsOf(`Customers\n${table}`, { skipLines: 1 })).toEqual(clean);
  });

  test('is never found at the cost of rows that could be data', async () => {
    await expect(extractOf(`0,Zoe,Rom\n${table}`, {}, known)).rejects.toEqual(
      failure('INVALID_HEADER', /line 2.*skipLines: 1/),
    );
    expect((await extractOf('a,b,c\n1,2,3\n4,name,6', {}, known)).header).toEqual(['a', 'b', 'c']);
    expect((await extractOf('name\nSmith, Jo\nDoe, Al')).header).toEqual(['name']);
  });

  test('decides the separator, whatever the values hold', async () => {
    expect(await rowsOf('a;b\n1,5;2,5\n3,5;4,5')).toEqual([
      { a: '1,5', b: '2,5' },
      { a: '3,5', b: '4,5' },
    ]);
    expect(await rowsOf('a\nx;y\nx|y')).toEqual([{ a: 'x;y' }, { a: 'x|y' }]);
    await expect(rowsOf('a,b;c\n1,2;3')).rejects.toEqual(failure('INVALID_HEADER', /delimiter option/));
    expect(await rowsOf('a,b;c\n1,2;3', { delimiter: ';' })).toEqual([{ 'a,b': '1,2', c: '3' }]);
  });

  test('can be given for a file without one', async () => {
    expect(await rowsOf('1;x, y, z\n', { header: ['a', 'b'] })).toEqual([{ a: '1', b: 'x, y, z' }]);
    expect(await rowsOf('n,n\n1,2', { header: ['a', 'b'], skipLines: 1 })).toEqual([{ a: '1', b: '2' }]);
  });

  test('names an unnamed column by its position, and may hold any name', async () => {
    const [row] = await rowsOf(',__proto__\n0,x');
    expect(Object.entries(row)).toEqual([
      ['column 1', '0'],
      ['__proto__', 'x'],
    ]);
  });

  test('may repeat only names that the table does not know', async () => {
    await expect(rowsOf('a,b,A\n')).rejects.toEqual(failure('INVALID_HEADER', /column 3.*column 1/));
    await expect(extractOf('id,id\n', {}, known)).rejects.toEqual(failure('INVALID_HEADER', /header option/));
    expect((await extractOf('id,x,x\n', {}, known)).header).toEqual(['id', 'x', 'x']);
  });

  test('is empty in an empty file, and can stand alone', async () => {
    for (const text of ['', '\ufeff', '\r\n \n', ';;\n']) {
      expect(await extractOf(text)).toMatchObject({ header: [], records: [] });
    }
    expect(await extractOf('a;b')).toMatchObject({ header: ['a', 'b'], records: [] });
  });

  test('has a limit on its columns', async () => {
    const names = Array.from({ length: limits.columns + 1 }, (_, index) => `c${index}`);
    await expect(rowsOf(names.join())).rejects.toEqual(failure('LIMIT_EXCEEDED', /1500 columns/));
    expect((await extractOf(names.slice(1).join())).header).toHaveLength(limits.columns);
  });
});

test('the value format is the declared one, and a semicolon file leaves the decimal mark open', async () => {
  const valueFormat = { decimalMark: ',', dateFormat: 'DD.MM.YYYY', timeZone: 'Europe/Berlin' };
  expect((await extractOf('a;b', valueFormat)).valueFormat).toEqual(valueFormat);
  expect((await extractOf('a;b')).valueFormat).toEqual({ decimalMark: 'unknown' });
  expect((await extractOf('a,b')).valueFormat).toEqual({});
});

test('the dialect differs whenever equal text could give other fields', async () => {
  const readings = [['a,b'], ['a;b'], ['a, b'], ['a,b,'], ['a,b', { nullMarker: 'NA' }]];
  const extracts = await Promise.all(readings.map((reading) => extractOf(...reading)));
  expect(new Set(extracts.map(({ dialect }) => dialect)).size).toBe(readings.length);
  expect((await extractOf('\ufeffa,b\r\n1,2')).dialect).toBe(extracts[0].dialect);
});

test.each([
  'id,name\n1,id\nid,name\n2,name\n',
  '\ufeff"id","name"\r\n1,id\r\n\ufeff"id","name"\r\n2,name\r\n',
  'id, name,\n1, id,\n2, name,\nid, name,\n',
])('the header of a joined file is no record: %j', async (text) => {
  expect(await rowsOf(text)).toEqual([
    { id: '1', name: 'id' },
    { id: '2', name: 'name' },
  ]);
});

test('a repeated header is known by unnamed and quoted columns too, and keeps the lines below it', async () => {
  expect((await extractOf(',"5"" disk"\n1,x\n,"5"" disk"\n2,y')).lines).toEqual([2, 4]);
});

test('a header that comes again in another order fails the read', async () => {
  await expect(rowsOf('id,name\n1,Ann\nname,id\nBob,2\n')).rejects.toEqual(
    failure('INVALID_HEADER', /line 3: .*another order/),
  );
});

test('names are values in a single column, and under the header option', async () => {
  expect(await rowsOf('word\nword\n')).toEqual([{ word: 'word' }]);
  expect(await rowsOf('en,de\nde,en\nen,de\n', { header: ['en', 'de'], skipLines: 1 })).toHaveLength(2);
});
