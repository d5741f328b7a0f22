import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { file, fixedWidth } from '@red/connectors';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { all, loaded } from './load-file.js';

const bytesOf = (lines) => Buffer.from(`${lines.join('\n')}\n`);
const rowsOf = (lines, options = {}) => all(fixedWidth(bytesOf(lines), options));
const refusal = (lines, options = {}) =>
  rowsOf(lines, options).then(
    () => expect.fail('It was read.'),
    (error) => error,
  );
const columns = { id: 'text', city: 'text', size: 'text' };
const cities = [
  { id: '1', city: 'New York', size: '8.5' },
  { id: '22', city: '東京', size: null },
  { id: '3', city: null, size: '120' },
];
const aligned = ['id  city      size', '1   New York   8.5', '22  東京', '3              120'];
const psql = [
  ' id |   city   | size ',
  '----+----------+------',
  '  1 | New York |  8.5',
  ' 22 | 東京     |     ',
  '  3 |          |  120',
  '(3 rows)',
  '',
];
const border = '+----+----------+------+';
const mysql = [
  border,
  '| id | city     | size |',
  border,
  '|  1 | New York |  8.5 |',
  '| 22 | 東京     |      |',
  '|  3 |          |  120 |',
  border,
  '3 rows in set (0.00 sec)',
];

describe('columns that are found', () => {
  test.each(
    Object.entries({
      'aligned text': aligned,
      'text under titles': ['Cities of the world, 2026', '', ...aligned],
      'text under comments': ['# Made by us', '# for you', ...aligned],
      'pages with Windows line ends': [
        ...aligned.slice(0, 2),
        `\f${aligned[0]}`,
        ...aligned.slice(2),
        '\x1a',
      ].map((line) => `${line}\r`),
      'an underlined header': [aligned[0], '='.repeat(18), ...aligned.slice(1)],
      psql,
      mysql,
      'SQL Server': [
        'id  city       size',
        '--- ---------- -----',
        '  1 New York     8.5',
        ' 22 東京',
        '  3              120',
        '',
        '(3 rows affected)',
        '',
        'Completion time: 2026-03-01',
      ],
    }),
  )('%s gives its rows, alone and in a load of a .txt file', async (_, lines) => {
    expect(await rowsOf(lines)).toEqual(cities);
    const stream = Readable.from([gzipSync(bytesOf(lines))]);
    expect(await all(file(stream, { fileName: 'a.dat.gz' }))).toEqual(cities);
    const { rows, rejects } = await loaded(file(bytesOf(lines), { fileName: 'a.txt' }), columns);
    expect([rows, rejects]).toMatchObject([cities, []]);
  });

  test('a space that all values share is no edge', async () => {
    expect(
      await rowsOf(['at                  n', '2026-03-01 10:00:00 5', '2026-03-02 11:00:00 7']),
    ).toMatchObject([{ at: '2026-03-01 10:00:00', n: '5' }, {}]);
    const names = ['id  first name', '1   Annie Lee', '2   Bobby Li'];
    expect((await refusal(names)).remedies).toContainEqual({ kind: 'option', name: 'widths' });
    expect(
      (await loaded(fixedWidth(bytesOf(names)), { id: 'text', 'first name': 'text' })).rows[0],
    ).toMatchObject({ 'first name': 'Annie Lee' });
  });

  test('a header may be a comment, and values may be separated without being aligned', async () => {
    const buoy = ['#YY  MM DD WDIR  WSPD', '#yr  mo dy degT   m/s', '2026 03 01  120   5.0'];
    expect(await rowsOf(buoy)).toEqual([{ YY: '2026', MM: '03', DD: '01', WDIR: '120', WSPD: '5.0' }]);
    expect(await rowsOf(['id city size', '1 "New York" 8.5', '22222 Ulm\t 120'])).toEqual([
      cities[0],
      { id: '22222', city: 'Ulm', size: '120' },
    ]);
    expect(await rowsOf([' a | b ', '---+-----', ' 1 | x|y', '(1 row)'])).toEqual([{ a: '1', b: 'x|y' }]);
    expect(await rowsOf(aligned.slice(1), { header: Object.keys(columns) })).toEqual(cities);
  });

  test('a random table is read rightly or refused, and never misread', async () => {
    const word = fc.stringMatching(/^[a-zé]{1,5}$/);
    const value = fc.oneof(
      word,
      fc.tuple(word, word).map((words) => words.join(' ')),
      fc.nat(9999).map(String),
      fc.constant(''),
    );
    const table = fc.record({
      rows: fc.array(fc.tuple(fc.nat(999).map(String), value, value), { minLength: 4, maxLength: 9 }),
      right: fc.array(fc.boolean(), { minLength: 3, maxLength: 3 }),
      gap: fc.integer({ min: 1, max: 3 }),
    });
    let read = 0;
    for (const { rows, right, gap } of fc.sample(table, { seed: 7, numRuns: 300 })) {
      const cells = [['id', 'a', 'name'], ...rows];
      const widths = right.map((_, at) => Math.max(...cells.map((row) => row[at].length)));
      const lines = cells.map((row) =>
        row.map((cell, at) => cell[right[at] ? 'padStart' : 'padEnd'](widths[at])).join(' '.repeat(gap)),
      );
      const found = await rowsOf(lines, { footerRows: 0 }).catch((error) => error);
      if (found.code) continue;
      expect(found, lines.join('\n')).toEqual(
        rows.map(([id, a, name]) => ({ id, a: a || null, name: name || null })),
      );
      read++;
    }
    expect(read).toBeGreaterThan(240);
  });

  test('far down, a value may reach into a gap, and one that crosses it rejects its record', async () => {
    const top = Array.from({ length: 2100 }, (_, id) => `${String(id).padEnd(6)}Ulm        5`);
    const lines = ['id    city    size', 'a     Lisbon    12', 'b     Rio de Janeiro 7'];
    const { rows, rejects } = await loaded(
      fixedWidth(bytesOf([lines[0], ...top, lines[2], lines[1]])),
      columns,
    );
    expect(rows.at(-1)).toMatchObject({ id: 'a', city: 'Lisbon', size: '12' });
    expect(rejects).toMatchObject([{ line: 2102 }]);
  });

  test('a column that is empty at the top is not taken for a part of its neighbour', async () => {
    const lines = Array.from(
      { length: 3000 },
      (_, id) => `${String(id).padEnd(6)}US   ${id < 2500 ? '' : 'RI'}`,
    );
    expect((await rowsOf(['id    CTRY ST', ...lines])).at(-1)).toEqual({ id: '2999', CTRY: 'US', ST: 'RI' });
  });

  test('a ruler between records does not make a record the header', async () => {
    expect(await rowsOf(['a    b', '1    2', '--   --', '3    4'])).toEqual([
      { a: '1', b: '2' },
      { a: '3', b: '4' },
    ]);
  });

  test('notes and totals are neither loaded nor dropped unseen', async () => {
    for (const end of [['', 'Source: the statistical office'], ['Source: the statistical office']]) {
      expect((await refusal([...aligned, ...end])).message).toContain('footerRows: 1');
      expect(await rowsOf([...aligned, ...end], { footerRows: 1 })).toEqual(cities);
    }
    expect((await refusal(['id     n', 'a      1', 'b      2', 'Total  3'])).code).toBe('INVALID_FOOTER');
  });

  test("a database's answer that lacks rows is refused", async () => {
    expect((await refusal(psql.toSpliced(3, 1))).message).toContain(
      'it counts 3 rows, and 2 lines are above',
    );
    expect((await refusal(mysql.slice(0, 5))).message).toContain('cut off');
  });
});

describe('columns that are declared', () => {
  const positions = { id: [1, 2], city: [3, 10], size: [11, 13] };
  const packed = ['1 New York8.5', '22東京', '3         120'];

  test('are cut where the options say', async () => {
    expect(await rowsOf(packed, { positions })).toEqual(cities);
    expect(await rowsOf(['idcity    size', ...packed], { widths: [2, 8, 4] })).toEqual(cities);
    expect(await rowsOf(packed, { widths: [2, 8, 3], header: Object.keys(columns) })).toEqual(cities);
    expect((await refusal(packed, { widths: [2, 8, 2], header: Object.keys(columns) })).code).toBe(
      'INVALID_FIXED_WIDTH',
    );
  });

  test('lines of words are records where the others are like them', async () => {
    const options = { positions: { code: [1, 2], name: [4, 40] }, notesAndTotals: 'skip' };
    const lines = ['AC Antigua and Barbuda', 'AF Afghanistan', 'VC Saint Vincent and the Grenadines'];
    expect(await rowsOf([...lines, 'Source: our office'], options)).toHaveLength(3);
    expect(await rowsOf(['A1 one        ', 'AB one and two', 'A3 three      '], options)).toHaveLength(3);
  });

  test('a note is not cut into a record', async () => {
    expect((await refusal([...packed, 'Source: our office'], { positions })).code).toBe('INVALID_FOOTER');
  });

  test('a load stores what the reader gives on its own', async () => {
    const lines = [...packed, '4    NA   NA', '5 a\\b "c" 1', '6  x\ty'];
    const options = { positions, nullMarker: 'NA' };
    const alone = await rowsOf(lines, options);
    expect(alone[3]).toEqual({ id: '4', city: null, size: null });
    expect((await loaded(fixedWidth(bytesOf(lines), options), columns)).rows).toMatchObject(alone);
  });

  test('a file that counts bytes is not read by characters', async () => {
    const lines = ['1 Ulm     120', '2 Köln   300'];
    expect((await refusal(lines, { positions })).message).toContain("widthUnit: 'bytes'");
    expect((await rowsOf(lines, { positions, widthUnit: 'bytes' }))[1]).toEqual({
      id: '2',
      city: 'Köln',
      size: '300',
    });
  });

  test('a .dat file without a header gets a message that names the option', async () => {
    const source = file(bytesOf(['01Ulm12345678', '02Rom87654321']), { fileName: 'a.dat' });
    await expect(loaded(source, columns)).rejects.toThrow('the positions option');
  });
});

test.each([
  [['id,name', '1,Ann  Lee'], [{ id: '1', name: 'Ann  Lee' }]],
  [
    ['Full name', 'Ann Lee', 'Bob Li'],
    [{ 'Full name': 'Ann Lee' }, { 'Full name': 'Bob Li' }],
  ],
  [
    ['id  name', '1   Lee, Ann', '2   Li, Bob'],
    [
      { id: '1', name: 'Lee, Ann' },
      { id: '2', name: 'Li, Bob' },
    ],
  ],
  [
    ['id n', '1 5', '22 77'],
    [
      { id: '1', n: '5' },
      { id: '22', n: '77' },
    ],
  ],
])('a .txt file is CSV unless it looks aligned: %j', async (lines, rows) => {
  expect(await all(file(bytesOf(lines), { fileName: 'a.txt' }))).toEqual(rows);
});
