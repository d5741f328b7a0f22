import { xlsx } from '@red/connectors';
import { expect, test } from 'vitest';
import { all, loaded } from './load-file.js';
import { failure } from './read-csv.js';
import { serial, writeXlsx } from './write-xlsx.js';

const cellOf = async (cell, extras) =>
  (
    await all(
      xlsx(
        writeXlsx(
          {
            A: [
              ['id', 'a'],
              [1, cell],
            ],
          },
          extras,
        ),
      ),
    )
  )[0].a;

test.each([
  [1.1, 1.1],
  [' a ', ' a '],
  [{ v: 123, format: '00000' }, '00123'],
  [{ v: 0.05, format: '0.0%' }, 0.05],
  [{ v: 5, format: '[Red]0 "days";\\d0' }, 5],
  [{ v: 5, format: '0.00E+00' }, 5],
  [{ v: 46085, format: 14 }, '2026-03-04'],
  [{ v: 46085.395833333328, format: '[$-409]d/m/yy h:mm' }, '2026-03-04T09:30:00'],
  [{ v: serial('2026-03-29T02:30:00.125Z'), format: 22 }, '2026-03-29T02:30:00.125'],
  [{ v: 59, format: 14 }, '1900-02-28'],
  [{ v: 61, format: 14 }, '1900-03-01'],
  [{ v: 0.75, format: 20 }, '18:00:00'],
  [{ v: 1.5, format: '[h]:mm' }, '36:00:00'],
  [{ t: 'd', v: '2026-03-04T09:30:00' }, '2026-03-04T09:30:00'],
  [{ t: 'str', formula: 'A1', v: 'a_x000D_&#128512;&amp;' }, 'a\r😀&'],
  [{ t: 'str', formula: 'A1', v: '' }, null],
  [
    { t: 'inlineStr', xml: '<is><r><t>a</t></r><r><t> </t></r><r><t>b</t></r><rPh><t>c</t></rPh></is>' },
    'a b',
  ],
])('the cell %j is %j', async (cell, value) => {
  expect(await cellOf(cell)).toBe(value);
});

test.each(['1', 'true'])('date1904="%s" moves the dates', async (date1904) => {
  expect(await cellOf({ v: 0, format: 14 }, { date1904 })).toBe('1904-01-01');
});

test('an error cell, a formula without a result and a stray cell are rejected with their rows', async () => {
  const book = writeXlsx({
    A: [
      ['Title'],
      [],
      ['id', 'a'],
      [1, { t: 'e', v: '#N/A' }],
      [2, { formula: 'A1' }],
      [3, 'x', 'stray'],
      [4, 'x'],
    ],
  });
  const { rows, rejects } = await loaded(xlsx(book), { id: 'integer', a: 'text' });
  expect(rows).toEqual([{ id: 4, a: 'x' }]);
  expect(rejects.map(({ line, reason }) => [line, /error|too many/.exec(reason)?.[0]]).sort()).toEqual([
    [4, 'error'],
    [5, 'error'],
    [6, 'too many'],
  ]);
  expect(
    (await loaded(xlsx(book, { nullMarker: '#N/A' }), { id: 'integer', a: 'text' })).rows,
  ).toContainEqual({ id: 1, a: null });
});

const notCalculated = { '#error': 'not calculated' };
const results = [
  { formula: 'A1', v: 0 },
  { formula: 'A1', v: 0, format: 14 },
  { formula: 'A1', v: '', t: 'str' },
  { formula: 'A1', v: 7 },
  { formula: 'A1', v: 0, t: 'b' },
  { xml: '<f t="array" ref="B7:B8">A1:A2</f><v>0</v>' },
  0,
  0,
];
async function resultsUnder(extras) {
  const book = writeXlsx({ A: [['id', 'a'], ...results.map((cell, index) => [index, cell])] }, extras);
  return (await all(xlsx(book))).map(({ a }) => a);
}

test.each([
  { calcPr: 'calcId="124519" fullCalcOnLoad="1"' },
  { calcPr: 'fullCalcOnLoad="true"', calcChain: true },
  { calcPr: 'calcId="124519" calcMode="manual" calcOnSave="0"' },
  { sheetCalcPr: 'fullCalcOnLoad="1"' },
])('under %j, a formula whose result is 0 or empty is not calculated', async (extras) => {
  const no = notCalculated;
  expect(await resultsUnder(extras)).toEqual([no, no, no, 7, false, no, no, 0]);
});

test('no result counts in a workbook that was saved before its calculation was complete', async () => {
  expect(await resultsUnder({ calcPr: 'calcCompleted="0"', calcChain: true })).toEqual([
    ...Array(7).fill(notCalculated),
    0,
  ]);
});

test.each([
  { calcPr: 'calcId="191029"', calcChain: true },
  { calcPr: 'calcId="191029" forceFullCalc="1" fullCalcOnLoad="0"', calcChain: true },
  { calcPr: 'calcId="191029" calcMode="manual" calcOnSave="0"', calcChain: true },
  { calcPr: 'iterateCount="100" refMode="A1" iterate="false" iterateDelta="0.001"' },
])('under %j, every stored result counts', async (extras) => {
  expect(await resultsUnder(extras)).toEqual([0, '1900-01-00', null, 7, false, 0, 0, 0]);
});

test('a load rejects a placeholder, and still knows a row of totals that has one', async () => {
  const placeholder = { formula: 'A1', v: 0 };
  const rows = [
    ['id', 'a'],
    ['x', 0],
    ['y', placeholder],
    ['Total', placeholder],
  ];
  const book = writeXlsx({ A: rows }, { calcPr: 'fullCalcOnLoad="1"' });
  const columns = { id: 'text', a: 'integer' };
  await expect(loaded(xlsx(book), columns)).rejects.toEqual(failure('INVALID_FOOTER', /totals/));
  expect(await loaded(xlsx(book, { footerRows: 1 }), columns)).toMatchObject({
    rows: [{ id: 'x', a: 0 }],
    rejects: [{ line: 3, reason: expect.stringMatching(/not calculated/) }],
  });
});

test('a header that is repeated for each printed page is no record', async () => {
  const header = ['id', 'net\nprice', 2026];
  const book = writeXlsx({ A: [header, [1, 2, 3], header, [4, 5, 6]] });
  expect((await all(xlsx(book))).map(({ id }) => id)).toEqual([1, 4]);
});

test('bytes after the end of a workbook are ignored', async () => {
  const book = Buffer.concat([writeXlsx({ A: [['id'], [1]] }), Buffer.from('\r\n')]);
  expect(await all(xlsx(book))).toEqual([{ id: 1 }]);
});

test('a date cell is a wall-clock time in the declared zone', async () => {
  const book = writeXlsx({
    A: [
      ['id', 'at'],
      [1, { v: 46085.5, format: 22 }],
    ],
  });
  const { rows } = await loaded(xlsx(book, { timeZone: 'Asia/Tokyo' }), { id: 'integer', at: 'timestamp' });
  expect(rows[0].at).toBe('2026-03-04T03:00:00.000Z');
});

test('a value that is merged downwards fills its rows', async () => {
  const book = writeXlsx({ A: [['id', 'a'], [1, 'x'], [2], [3]] }, { merged: ['B2:B3'] });
  expect((await all(xlsx(book))).map(({ a }) => a)).toEqual(['x', 'x', null]);
});

test('of sheets that could each hold the table, one has to be named', async () => {
  const sheets = { Jan: [['id'], [1]], Feb: [['id'], [2]], Empty: [] };
  const book = writeXlsx(sheets);
  await expect(loaded(xlsx(book), { id: 'integer' })).rejects.toEqual(
    failure('INVALID_SHEET', /sheet option.*"Jan", "Feb"/),
  );
  await expect(all(xlsx(book, { sheet: 'Mar' }))).rejects.toEqual(failure('INVALID_SHEET', /no such sheet/));
  for (const source of [
    xlsx(book, { sheet: 'Feb' }),
    xlsx(book, { sheet: 2 }),
    xlsx(writeXlsx(sheets, { hidden: ['Jan'] })),
  ]) {
    expect(await all(source)).toEqual([{ id: 2 }]);
  }
});

test('skipLines and header replace the names', async () => {
  const book = writeXlsx({
    A: [
      ['x', 'x'],
      [1, 2],
    ],
  });
  await expect(all(xlsx(book))).rejects.toEqual(failure('INVALID_HEADER', /repeats/));
  expect(await all(xlsx(book, { skipLines: 1, header: ['a', 'b'] }))).toEqual([{ a: 1, b: 2 }]);
});

test('what is no whole workbook, or unpacks to too much, is refused', async () => {
  const book = writeXlsx({ A: [['id'], [1]] });
  for (const bytes of [Buffer.alloc(0), Buffer.from('id\n1'), book.subarray(0, -30)]) {
    await expect(all(xlsx(bytes))).rejects.toEqual(failure('INVALID_XLSX', /not a complete/));
  }
  await expect(cellOf({ xml: '<v>1' })).rejects.toEqual(failure('INVALID_XLSX', /not a complete/));
  await expect(all(xlsx(book, { maxDecompressedBytes: 500 }))).rejects.toEqual(
    failure('LIMIT_EXCEEDED', /500 bytes/),
  );
});
