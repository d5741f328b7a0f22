import { limits } from '@red/core/internal';
import fc from 'fast-check';
import Papa from 'papaparse';
import { expect, test } from 'vitest';
import { extractOf, failure, rowsOf } from './read-csv.js';

test('only an unquoted field can be NULL, and a quote inside one is text', async () => {
  const { records } = await extractOf('a,b\n,""\nNA,"NA"\n5" disk, x\n007,null', { nullMarker: 'NA' });
  expect(records).toEqual([
    [null, ''],
    [null, 'NA'],
    ['5" disk', ' x'],
    ['007', 'null'],
  ]);
});

test('a record with too few or too many fields keeps them, and on its own is an error that names the line', async () => {
  expect((await extractOf('a,b\n1\n1,2,\n')).records).toEqual([['1'], ['1', '2', null]]);
  expect((await extractOf('a,b,\n1,2,\n1,2,3')).records.map(({ length }) => length)).toEqual([2, 3]);
  await expect(rowsOf('a,b\n"1\n",2\n3')).rejects.toEqual(failure('INVALID_CSV', /line 4: .*1 fields/));
});

test.each([
  ['a,b\n1,2\n3,"secret\n4,5\n', /^x.csv, line 3, column 2: .*never closed/],
  ['a,b\n"1\n\n","secret"x\n', /^x.csv, line 4, column 2: .*after its closing quote/],
  ['a,b\n1,"secret\n2,"y"\n', /^x.csv, line 2, column 2: .*after its closing quote/],
  ['"a,b\n1,secret\n', /^x.csv, line 1, column 1: .*never closed/],
])('a broken quote fails the read and is located without its value: %j', async (text, message) => {
  const error = await extractOf(text, { fileName: 'x.csv' }).catch((error) => error);
  expect(error).toEqual(failure('INVALID_CSV', message));
  expect(error.message).not.toContain('secret');
});

test('a field may span many batches and hold millions of quotes', async () => {
  const { records, lines } = await extractOf(`a,b\n1,"${'""'.repeat(3e6)}${'x\n'.repeat(1e5)}"\n2,y`);
  expect(records[0][1] === '"'.repeat(3e6) + 'x\n'.repeat(1e5)).toBe(true);
  expect(lines).toEqual([2, 100_003]);
});

test.each(['a,b\n1,', 'a,b\n1,"\n', ''])('an endless record after %j is refused', async (start) => {
  async function* endless() {
    yield start;
    for (const chunk = Buffer.alloc(2 ** 20, 'x'); ; ) yield chunk;
  }
  const size = new RegExp(`${limits.recordBytes / 2 ** 20} MiB`);
  await expect(extractOf(endless())).rejects.toEqual(failure('LIMIT_EXCEEDED', size));
});

const value = fc.string({ unit: fc.constantFrom(...'ab,;\t|"\r\n é😀'), maxLength: 6 });
const field = fc.record({ value: fc.option(value), quoted: fc.boolean() });
const record = fc.record({
  fields: fc
    .tuple(field, field, field)
    .filter((fields) => fields.some(({ value }) => /[ab]/.test(value ?? ''))),
  end: fc.constantFrom('\n', '\r\n', '\r', '\n\n'),
});

function writeField({ value, quoted }, delimiter) {
  if (value === null) return '';
  const plain = !quoted && !/^$|^ *"|[\r\n]/.test(value) && !value.includes(delimiter);
  return plain ? value : `"${value.replaceAll('"', '""')}"`;
}

test('what a reference writer wrote is read back, wherever a batch ends', async () => {
  const file = fc.tuple(fc.array(record, { minLength: 1 }), fc.constantFrom(...',;\t|'), fc.nat());
  const property = fc.asyncProperty(file, async ([records, delimiter, cut]) => {
    const texts = records.map(
      ({ fields, end }) => fields.map((field) => writeField(field, delimiter)).join(delimiter) + end,
    );
    const body = Buffer.from(texts.join(''));
    async function* chunks() {
      const top = `${['a', 'b', 'c'].join(delimiter)}\n${'x'.repeat(300_000)}\n`;
      yield Buffer.concat([Buffer.from(top), body.subarray(0, cut % body.length)]);
      yield body.subarray(cut % body.length);
    }
    // Random fields can look like rows of a file without quoting.
    const found = await extractOf(chunks(), { quote: '"' });
    expect(found.batches[0].bytes.length).toBe(300_001 + (cut % body.length));
    expect(found.records.slice(1)).toEqual(records.map(({ fields }) => fields.map(({ value }) => value)));
    const lineOf = (index) =>
      2 +
      texts
        .slice(0, index)
        .join('')
        .split(/\r\n?|\n/).length;
    expect(found.lines.slice(1)).toEqual(texts.map((_, index) => lineOf(index)));
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('any text is read as Papa Parse reads it, or is broken for both', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'aa,,""\n'), maxLength: 16 });
  const filled = (rows) => rows.filter((fields) => fields.some(Boolean));
  const property = fc.asyncProperty(text, async (body) => {
    const { data, errors } = Papa.parse(body, { delimiter: ',', newline: '\n' });
    const reading = extractOf(body, { header: ['a'], delimiter: ',' });
    if (errors.length > 0)
      return void (await expect(reading).rejects.toEqual(failure('INVALID_CSV', /quote/)));
    expect(filled((await reading).records).map((fields) => fields.map((field) => field ?? ''))).toEqual(
      filled(data),
    );
  });
  await fc.assert(property, { seed: 2, numRuns: 2000 });
});
