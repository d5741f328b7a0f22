import { csv, json, jsonLines, xlsx } from '@red/connectors';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { all, loaded } from './load-file.js';
import { failure, rowsOf } from './read-csv.js';
import { writeXlsx } from './write-xlsx.js';

const columns = { id: 'integer', amount: 'numeric', note: 'text' };
const load = (text, options) => loaded(csv(Buffer.from(text), options), columns);

describe('1.234 in a file with decimal commas', () => {
  const records = [
    { id: 1, amount: '1.234', note: 'a' },
    { id: 2, amount: '1,5', note: 'b' },
  ];
  test.each([
    ['tabs', csv(Buffer.from('id\tamount\tnote\n1\t1.234\ta\n2\t1,5\tb'))],
    ['pipes and millions', csv(Buffer.from('id|amount|note\n1|1.234|a\n2|1.234.567|b'))],
    ['quotes', csv(Buffer.from('id,amount,note\n1,1.234,a\n2,"1,5",b'))],
    ['JSON', json(Buffer.from(JSON.stringify(records)))],
    ['JSON Lines', jsonLines(Buffer.from(records.map((record) => JSON.stringify(record)).join('\n')))],
    ['a sheet', xlsx(writeXlsx({ A: [Object.keys(columns), ...records.map(Object.values)] }))],
  ])('is rejected as ambiguous with %s', async (_, source) => {
    const { rows, rejects } = await loaded(source, columns);
    expect(rows.map(({ id }) => id)).toEqual([2]);
    expect(rejects).toMatchObject([
      { code: 'AMBIGUOUS_VALUE', reason: expect.stringContaining('decimalMark') },
    ]);
  });

  test('fails the load where the first comma is far down, until the mark is declared', async () => {
    const text = `id|amount|note\n${Array.from({ length: 1500 }, (_, id) => `${id}|1.234|a\n`).join('')}1500|1,5|a`;
    await expect(load(text)).rejects.toEqual(failure('AMBIGUOUS_VALUE', /column 2.*decimalMark/));
    expect((await load(text, { decimalMark: ',' })).rows[0].amount).toBe('1234');
  });

  test('stays a fraction where the only commas are in a column of words', async () => {
    const notes = [...'abcdef', '1,2'].map((note, id) => `${id}\t1.234\t${note}\n`);
    const { rows } = await load(`id\tamount\tnote\n${notes.join('')}`);
    expect(rows.map(({ amount }) => amount)).toEqual(Array(7).fill('1.234'));
  });
});

describe('a number with three decimals', () => {
  const table = (delimiter, rows) =>
    [Object.keys(columns), ...rows.map((row, id) => [id, ...row])]
      .map((row) => row.join(delimiter))
      .join('\n');

  test.each([
    [';', '2.5', '1.125'],
    [';', '2,5', '1,125'],
    ['|', '2,5', '1,125'],
  ])('with %s and %s is settled by its own column, and not by another', async (delimiter, sure, open) => {
    const own = await load(
      table(delimiter, [
        [open, 'a'],
        [sure, 'b'],
      ]),
    );
    expect(own.rows.map(({ amount }) => amount)).toEqual(['1.125', '2.5']);
    const other = await load(
      table(delimiter, [
        [open, sure],
        ['1', 'b'],
      ]),
    );
    expect(other.rejects).toMatchObject([{ code: 'AMBIGUOUS_VALUE' }]);
    const late = table(delimiter, [...Array(1000).fill(['1', sure]), [open, sure]]);
    await expect(load(late)).rejects.toEqual(failure('AMBIGUOUS_VALUE', /decimalMark/));
  });
});

test('an empty nullMarker makes a quoted empty field NULL', async () => {
  expect(await rowsOf('"a","b"\n"1",""', { nullMarker: '' })).toEqual([{ a: '1', b: null }]);
});

describe('a last row of totals', () => {
  test.each(['Total,3', 'Grand total:,"1,234.50"', 'Summe,3'])('%s is refused with its line', async (row) => {
    await expect(rowsOf(`a,b\nx,3\n\n${row}\n\n`)).rejects.toEqual(
      failure('INVALID_FOOTER', /line 4.*footerRows: 1/),
    );
  });

  test('is refused in a sheet too', async () => {
    const book = writeXlsx({
      A: [
        ['a', 'b'],
        ['x', 3],
        ['Total', { formula: 'SUM(B2)', v: 3 }],
      ],
    });
    await expect(all(xlsx(book))).rejects.toEqual(failure('INVALID_FOOTER', /line 3/));
    expect(await all(xlsx(book, { footerRows: 1 }))).toEqual([{ a: 'x', b: 3 }]);
  });

  test('is a record where it has other text, or is declared one', async () => {
    expect(await rowsOf('a,b,c\nTotal,France,3')).toHaveLength(1);
    expect(await rowsOf('a,b\nTotal,3', { footerRows: 0 })).toEqual([{ a: 'Total', b: '3' }]);
  });

  test('footerRows leaves out just so many, wherever the batches end', async () => {
    await fc.assert(
      fc.asyncProperty(fc.nat(12), fc.nat(14), async (count, footerRows) => {
        const ids = Array.from({ length: count }, (_, id) => String(id));
        const rows = await rowsOf(`a,b\n${ids.map((id) => `${id},${'x'.repeat(200_000)}\n`).join('')}`, {
          footerRows,
        });
        expect(rows.map(({ a }) => a)).toEqual(ids.slice(0, Math.max(0, count - footerRows)));
      }),
      { seed: 1, numRuns: 25 },
    );
  });
});
