import { csv, file, json, jsonLines, xlsx } from '@red/connectors';
import { describe, expect, test } from 'vitest';
import { isoCell } from '../src/xlsx/iso-cell.js';
import { writeXlsx } from './write-xlsx.js';

async function all(source) {
  const rows = [];
  for await (const row of source) rows.push(row);
  return rows;
}
const rowsOf = (text, options) => all(csv(Buffer.from(text), options));
const valuesOf = async (text, options) =>
  (await rowsOf(text, options)).map((row) => Object.values(row).join('|'));

/** The same cells as a CSV file and as a sheet. */
const readers = {
  csv: rowsOf,
  async xlsx(text, options) {
    const rows = text.split('\n').map((line) => line.split(',').map((cell) => cell || null));
    return all(xlsx(await writeXlsx({ Data: rows }), options));
  },
};

describe('quotes', () => {
  const stray = 'id\ttitle\n1\t"Open road\n2\tmiddle\n3\tVinyl 12"\n';

  test('that would merge the rows of a TSV file are refused, with the option', async () => {
    await expect(rowsOf(stray)).rejects.toThrow(/line 2: .*each look like a record.*quote: false/);
    expect(await valuesOf(stray, { quote: false })).toEqual(['1|"Open road', '2|middle', '3|Vinyl 12"']);
    expect(await rowsOf(stray, { quote: '"' })).toHaveLength(1);
    expect(await valuesOf('id\ttitle\n1\t"two\nlines"\n')).toEqual(['1|two\nlines']);
  });

  test.each([
    ['id\tv\n1\t"Big" Day\n', { quote: false }, '"Big" Day', 'quote: false'],
    ['id,v\n1,"a \\"b\\" c\\\\"\n', { escape: '\\' }, 'a "b" c\\', 'escape option'],
  ])('in %j need %j, which the error names', async (text, options, v, words) => {
    await expect(rowsOf(text)).rejects.toThrow(words);
    expect(await rowsOf(text, options)).toEqual([{ id: '1', v }]);
  });

  test('and escapes of any dialect give back what was written', async () => {
    let seed = 1;
    const pick = (choices) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return choices[seed % choices.length];
    };
    for (const options of [
      { quote: "'" },
      { escape: '\\' },
      { quote: false, escape: '\\' },
      { quote: "'", escape: '^' },
    ]) {
      const { quote = '"', escape: mark } = options;
      const values = Array.from(
        { length: 300 },
        () => `x${[1, 2, 3, 4].map(() => pick([...'"\'\\^,\n t'])).join('')}`,
      );
      const protect = (each) =>
        mark && [mark, quote, ',', '\n'].includes(each) ? mark + each : each === quote ? each + each : each;
      const text = values.map(
        (value, id) => `${id},${quote || ''}${[...value].map(protect).join('')}${quote || ''}\n`,
      );
      const pieces = (async function* () {
        yield* ['id,v\n', ...text].join('').match(/.{1,7}/gs);
      })();
      expect((await all(csv(pieces, options))).map(({ v }) => v)).toEqual(values);
    }
  });

  test("are absent from Postgres's text format, which has escapes", async () => {
    const options = { quote: false, escape: '\\', nullMarker: '\\N' };
    expect(await rowsOf('a\tb\tc\nx\\ty\t\\N\t\\\\N\n', options)).toEqual([{ a: 'x\ty', b: null, c: '\\N' }]);
  });
});

describe('comment lines', () => {
  test('above the header are passed over, unless they are the header', async () => {
    for (const top of ['# By "us, 2026\n', '# One, two\n#\n'.repeat(60), '#Exported\n', '# a\n\n# b\n'])
      expect(await rowsOf(`${top}id,v\n1,a\n`)).toEqual([{ id: '1', v: 'a' }]);
    expect(await rowsOf('## about\n#id,v\n#1,a\n2,b\n')).toMatchObject([{ '#id': '#1' }, { '#id': '2' }]);
    expect(await rowsOf('# x,y\n1,2\n')).toEqual([{ '# x': '1', y: '2' }]);
  });

  test('are the header if the line below is like the records', async () => {
    expect(await rowsOf('# id,name\nA1,Ann\n')).toEqual([{ '# id': 'A1', name: 'Ann' }]);
    expect(await rowsOf('# About\n# name,city\nAnn,Ulm\nBob,Rome\n')).toHaveLength(2);
    expect(await rowsOf('# Source,ONS\nname,n\nAnn,1\n')).toEqual([{ name: 'Ann', n: '1' }]);
  });

  test('of an RDB file are passed over with its line of types', async () => {
    const table = 'site\tflow\n15s\t8n\n0149\t7.7\n';
    expect(await all(file(Buffer.from(`#\n# About\n${table}`), { fileName: 'a.rdb' }))).toEqual([
      { site: '0149', flow: '7.7' },
    ]);
    expect(await rowsOf(table)).toHaveLength(2);
  });

  test('among the records need the option', async () => {
    const text = 'id,v\n1,"a\n# b"\n# first, "second\n2,b\n';
    await expect(rowsOf(text)).rejects.toThrow(/line 4: .*comment option/);
    expect(await valuesOf(text, { comment: '#' })).toEqual(['1|a\n# b', '2|b']);
    expect(await valuesOf('id,v\n# 1,a\n', { comment: false })).toEqual(['# 1|a']);
    expect(await valuesOf('// a,b\nid,v\n/1,a\n// c\n', { comment: '//' })).toEqual(['/1|a']);
  });
});

describe.each(Object.entries(readers))('in %s', (_, read) => {
  const keysOf = async (text, options) =>
    (await read(text, options)).map((row) => Object.values(row)[0]).join();

  test('a header of several rows is refused with the option, which joins them', async () => {
    const text = 'id,Votes,\n,first,second\nA,10,20\nB,30,40\nNote: provisional,,';
    await expect(read(text)).rejects.toThrow('headerRows: 2');
    await expect(read(text, { headerRows: 2 })).rejects.toThrow('footerRows: 1');
    expect(await read(`Results\n\n${text}`, { headerRows: 2, footerRows: 1 })).toEqual([
      { id: 'A', 'Votes first': '10', 'Votes second': '20' },
      { id: 'B', 'Votes first': '30', 'Votes second': '40' },
    ]);
    await expect(read('id,Votes,Votes\nid,2024,2025\nA,1,2')).rejects.toThrow('headerRows: 2');
    await expect(read('id,weight\n,kg\nA,1')).rejects.toThrow('headerRows: 2');
    expect(await keysOf('id,v\n,a\n1,b')).toBe(',1');
  });

  test('a repeated name is refused with the option, which numbers it', async () => {
    const text = 'id,v,v,v 2\n1,a,b,c';
    await expect(read(text)).rejects.toThrow("repeatedNames: 'number'");
    const row = { id: '1', v: 'a', 'v 3': 'b', 'v 2': 'c' };
    expect(await read(`${text}\n${text}`, { repeatedNames: 'number' })).toEqual([row, row]);
  });

  test.each([
    ['File Creation Time: 0301 17:02,,', 1],
    ['Source:,ONS,', 1],
    ['Note: rounded, so sums differ,', 1],
    ['* Figures are provisional,,', 1],
    ['TRAILER,2,', 1],
    ['\nAll rights reserved,,', 1],
    ['Total,,3\n\nNotes,,\n1. Rounded,,', 3],
  ])('the footer %j is neither loaded nor dropped unseen', async (footer, footerRows) => {
    const text = `id,v,n\nA,a,1\nB,b,2\n${footer}`;
    await expect(read(text)).rejects.toThrow(`footerRows: ${footerRows} `);
    expect(await keysOf(text, { footerRows })).toBe('A,B');
    expect(await keysOf(text, { notesAndTotals: 'skip' })).toBe('A,B');
    expect((await read(text, { footerRows: 0 })).length).toBe(2 + footerRows);
  });

  test.each(['Subtotal,,4', 'North Total,,3', 'Total,,3', 'Note: the rest is estimated,,'])(
    'the row %j within the table is neither loaded nor dropped unseen',
    async (row) => {
      const text = `id,v,n\nA,a,1\nB,b,2\n${row}\nC,c,5`;
      await expect(read(text)).rejects.toThrow(/line 4: .*notesAndTotals: 'skip'/);
      expect(await keysOf(text, { notesAndTotals: 'skip' })).toBe('A,B,C');
      expect(await read(text, { notesAndTotals: 'keep' })).toHaveLength(4);
    },
  );

  test.each(['North,,\nA1,a,1\nSouth,,\nA2,b,2', 'A1,a,1\nSouth region,,\nA2,b,2'])(
    'the headings in %j are neither loaded nor dropped unseen',
    async (rows) => {
      await expect(read(`id,v,n\n${rows}`)).rejects.toThrow(/looks like a heading.*notesAndTotals: 'skip'/);
      expect(await keysOf(`id,v,n\n${rows}`, { notesAndTotals: 'skip' })).toBe('A1,A2');
    },
  );

  test.each([
    'Alien,1979\nMission: Impossible,\nUp,2009',
    'name,Ann\nsource,\nzip,1',
    'visits,1\nSource: Search,2\nSource: Mail,3',
    'car,10\nvan,4\ntrailer,26',
    'A1,1\nOther,\nA2,2',
  ])('%j has three records', async (rows) => {
    for (const options of [{}, { notesAndTotals: 'skip' }])
      expect(await read(`k,v\n${rows}`, options)).toHaveLength(3);
  });

  test('a trailer among words is known by its count', async () => {
    await expect(read('k,v\ncar,10\nvan,4\nTRAILER,2')).rejects.toThrow('footerRows: 1');
  });

  test('a header with years is found below titles', async () => {
    expect(await read('Births\n\nland,2024,2025\nA,1,2\nB,3,4')).toEqual([
      { land: 'A', 2024: '1', 2025: '2' },
      { land: 'B', 2024: '3', 2025: '4' },
    ]);
  });

  test('records that only resemble notes or totals are records', async () => {
    const text = 'title,year,n\nAlien,1979,1\nHeat,1995,2\nTotal Recall,1990,7\nUp,,\nRan,1985,1\nNew York,,';
    for (const options of [{}, { notesAndTotals: 'skip' }]) expect(await read(text, options)).toHaveLength(6);
    expect(await read('title,n\nAlien: Covenant,1\nDune: Part Two,')).toHaveLength(2);
  });
});

test('a subtotal is found however far down it is', async () => {
  const text = `id,n\n${Array.from({ length: 3000 }, (_, id) => `${id},1\n`).join('')}Total,3000\nx,1\n`;
  await expect(rowsOf(text)).rejects.toThrow('line 3002: the row looks like a subtotal');
});

test('among numbers, a heading is found however far down it is', async () => {
  const text = `id,n\n${Array.from({ length: 3000 }, (_, id) => `${id},1\n`).join('')} Annual figures,\n1,1\n`;
  await expect(rowsOf(text)).rejects.toThrow('line 3002: the row looks like a heading');
});

test.each([
  '"Data Source","Indicators",\n\n"Last Updated","2026-01-25",\n\n"land","2024","2025",\nA,1,2,\nB,3,4,\n',
  'Account:,Savings\nBalance,"6,000.10"\n\nHistory\nland,2024,2025\nA,1,2\nB,3,4\n',
])('the properties above the header of %j are passed over', async (text) => {
  expect(await valuesOf(text)).toEqual(['1|2|A', '3|4|B']);
});

test.each([
  ['a.txt', 'Street address\nMain 12\n', { 'Street address': 'Main 12' }],
  ['a.txt', 'site x y\nA 1 2.5\n', { site: 'A', x: '1', y: '2.5' }],
  ['a.geojson', '{"type":"FeatureCollection","features":[{"id":"A"}]}', { id: 'A' }],
  ['a.rss', '<rss><channel><item><guid>A</guid></item></channel></rss>', { guid: 'A' }],
])('%s with %j is read by its name', async (fileName, text, row) => {
  expect(await all(file(Buffer.from(text), { fileName }))).toEqual([row]);
});

test('null in place of a JSON record is passed over', async () => {
  expect(await all(jsonLines(Buffer.from('null\n{"a":1}\n null \r\n{"a":2}\nnull')))).toEqual([
    { a: 1 },
    { a: 2 },
  ]);
  expect(await all(json(Buffer.from('[null,{"a":1},null]')))).toEqual([{ a: 1 }]);
});

test.each([
  ['2026-03-01T09:29:59.99999999999', '2026-03-01T09:30:00'],
  ['2026-03-01T09:30:00.12300000001', '2026-03-01T09:30:00.123'],
  ['2026-02-28T23:59:59.9999999', '2026-03-01'],
  ['2026-03-01T00:00:00.0000001Z', '2026-03-01T00:00:00Z'],
  ['09:30:00.00000000000159', '09:30:00'],
  ['2026-02-30T00:00:00', '2026-02-30T00:00:00'],
])('the Strict OOXML date %s is %s', (text, expected) => {
  expect(isoCell(text)).toBe(expected);
});
