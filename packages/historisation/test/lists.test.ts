import { defineTable } from '@red/core';
import {
  fuse,
  historise,
  knownNow,
  put,
  read,
  readJoined,
  readStream,
  remove,
  update,
} from '@red/historisation';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter } from '../../../test/support/adapters.js';
import { allPages } from '../../../test/support/all-pages.js';

const columns = {
  id: 'integer',
  part: { type: 'text', nullable: true },
  name: 'text',
  or: 'text',
  amount: 'numeric',
  score: 'double',
  seen: 'timestamp',
  active: 'boolean',
};
const choices = {
  name: [
    'Ann Lee',
    'ann',
    "O'Brien",
    'MÜLLER',
    'müller-Ost',
    'a_b 100%',
    'ΟΔΟΣ',
    '😀 x\ty\\',
    '\ue000',
    '',
    null,
  ],
  or: ['lee', 'Bob', '(a|b)*', null],
  amount: ['1', '1.00', '-2.5', '10', null],
  score: [0.1 + 0.2, -1, 1e300, null],
  seen: ['2026-01-01T00:00:00.000001Z', '2026-01-01T00:00:00.000002Z', null],
  active: [true, false, null],
};
const rows = fc
  .sample(
    fc.record(
      Object.fromEntries(Object.entries(choices).map(([name, list]) => [name, fc.constantFrom(...list)])),
    ),
    { numRuns: 24, seed: 1, unbiased: true },
  )
  .map((row, index) => ({ id: index >> 1, part: index % 2 ? null : 'a', ...row }));

const indexedOrders = [
  [{ column: 'name', descending: false }],
  [
    { column: 'active', descending: true },
    { column: 'amount', descending: false },
  ],
  [
    { column: 'seen', descending: false },
    { column: 'id', descending: true },
  ],
];
const item = defineTable({
  name: 'item',
  key: ['id', 'part'],
  columns,
  domains: { east: {}, west: {} },
  indexes: [...indexedOrders.map((orderBy) => ({ orderBy })), { search: ['name', 'or'] }],
});

// The brute-force model. It shares no code with the product.
const fold = (text) => text.toLowerCase().replaceAll('ς', 'σ');
const isLetter = (character) => /[\p{L}\p{N}\p{Co}\p{Cs}\p{So}]/u.test(character ?? ' ');
function compare(column, left, right) {
  if (['amount', 'score', 'id', 'active'].includes(column)) return Math.sign(Number(left) - Number(right));
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}
function passes(row, where) {
  return Object.entries(where).every(([name, given]) => {
    if (Array.isArray(given)) return given[name === 'or' ? 'some' : 'every']((each) => passes(row, each));
    const [[operator, operand]] = Object.entries(given);
    if (row[name] === null || operand === null) return operator === 'eq' && row[name] === operand;
    if (operator === 'contains') return fold(row[name]).includes(fold(operand));
    if (operator === 'startsWith') return fold(row[name]).startsWith(fold(operand));
    return compare(name, row[name], operand) === { eq: 0, gt: 1 }[operator];
  });
}
const hasTerm = (value, term) =>
  Array.from(fold(value ?? '').split(''), (_, at) => at).some(
    (at) => fold(value).startsWith(fold(term), at) && !(isLetter(value[at - 1]) && isLetter(term[0])),
  );
function modelOf(all, { where, search, orderBy }) {
  const terms = search.text.split(' ').filter(Boolean);
  const order = [...orderBy, ...['id', 'part', 'bdomain'].map((column) => ({ column }))];
  return all
    .filter((row) => passes(row, where))
    .filter((row) => terms.every((term) => search.columns.some((column) => hasTerm(row[column], term))))
    .sort((left, right) => {
      for (const { column, descending } of order) {
        const [a, b] = [left[column], right[column]];
        const sign =
          a === null || b === null
            ? (a === null) - (b === null)
            : compare(column, a, b) * (descending ? -1 : 1);
        if (sign !== 0) return sign;
      }
      return 0;
    });
}

const text = fc.constantFrom(
  ...[
    'AN',
    'n',
    'lee',
    "o'b",
    'brien',
    'Müll',
    'ost',
    '%',
    '_',
    '0%',
    'οδος',
    '😀',
    '\\',
    '(a|',
    '.*',
    "':*&",
  ],
);
const { filter } = fc.letrec((tie) => ({
  filter: fc.oneof(
    { maxDepth: 2 },
    fc.constant({}),
    ...Object.entries(choices).map(([name, list]) =>
      fc
        .constantFrom(...list.flatMap((value) => [{ eq: value }, { gt: value ?? list[0] }]))
        .map((test) => ({ [name]: test })),
    ),
    fc
      .tuple(fc.constantFrom('contains', 'startsWith'), text)
      .map(([operator, given]) => ({ name: { [operator]: given } })),
    { weight: 5, arbitrary: fc.record({ or: fc.array(tie('filter'), { maxLength: 4 }) }) },
    fc.record({ and: fc.array(tie('filter'), { maxLength: 2 }) }),
  ),
}));
const query = fc.record({
  where: fc.oneof(fc.constant({}), filter),
  search: fc.record({
    text: fc.oneof(
      fc.constant(' '),
      fc.array(text, { maxLength: 2 }).map((words) => words.join(' ')),
    ),
    columns: fc.constantFrom(['name'], ['name', 'or'], ['part', 'name']),
  }),
  orderBy: fc.oneof(
    fc.constantFrom(...indexedOrders),
    fc.array(fc.record({ column: fc.constantFrom(...Object.keys(columns)), descending: fc.boolean() }), {
      maxLength: 3,
    }),
  ),
});

const person = defineTable({
  name: 'person',
  key: ['id'],
  columns: { id: 'integer', name: 'text', salary: 'integer', note: 'text' },
  indexes: [{ orderBy: 'salary' }, { search: ['name', 'note'] }],
});
const people = [1, 2, 3, 4, 5, 6].map((id) => ({ id, name: `P${id}`, salary: id * 10, note: 'quiet' }));
const ids = (found) => found.map(({ id }) => id);
const refusal = (code) => expect.objectContaining({ code });

onEveryAdapter('lists', (open, adapter) => {
  test('pages, filters, searches and counts agree with a brute-force model', async () => {
    const db = await open();
    await historise(db, item, rows, { domain: 'west' });
    await historise(db, item, rows.slice(0, 8), { domain: 'east' });
    const all = [
      ...rows.map((row) => ({ ...row, bdomain: 'west' })),
      ...rows.slice(0, 8).map((row) => ({ ...row, bdomain: 'east' })),
    ];
    const property = fc.asyncProperty(query, fc.integer({ min: 3, max: 9 }), async (options, size) => {
      const expected = modelOf(all, options);
      const pages = await allPages(size, (page) =>
        read(db, item, { ...options, withDomain: true, page, count: !page.after }),
      );
      expect(pages.flatMap((page) => page.rows)).toEqual(expected);
      expect([pages[0].count, pages.length]).toEqual([
        expected.length,
        Math.ceil(expected.length / size) || 1,
      ]);
    });
    const everyRow = { where: {}, search: { text: '', columns: ['name'] } };
    const examples = indexedOrders.map((orderBy) => [{ ...everyRow, orderBy }, 1]);
    const numRuns = Number(process.env.RED_LIST_RUNS ?? { memory: 400, embedded: 20, server: 80 }[adapter]);
    await fc.assert(property, { numRuns, seed: 21, examples });
  });

  test('a list keeps its place, its columns and its token to itself', async () => {
    const db = await open();
    expect(await read(db, person, { page: { size: 2 }, count: true })).toEqual({
      rows: [],
      next: undefined,
      count: 0,
    });
    await historise(db, person, people, { businessDate: '2026-01-01' });

    // Chosen columns, on each way of reading.
    const chosen = { columns: ['name', 'id'], orderBy: { column: 'salary', descending: true }, limit: 1 };
    expect(JSON.stringify(await read(db, person, chosen))).toBe('[{"name":"P6","id":6}]');
    expect(await read(db, person, { columns: ['name'], where: { id: 2 } })).toEqual([{ name: 'P2' }]);
    expect(await readJoined(db, person, {}, chosen)).toEqual([{ name: 'P6', id: 6 }]);
    const streamed = [];
    for await (const row of readStream(db, person, {
      columns: ['id'],
      search: { text: 'p3', columns: ['name'] },
    }))
      streamed.push(row);
    expect(streamed).toEqual([{ id: 3 }]);
    expect(await read(db, person, { search: 'quiet', count: true, limit: 0 })).toMatchObject({
      rows: [],
      count: 6,
    });
    expect(await read(db, person, { search: 'quiet', columns: ['id', 'name'] })).toEqual([]);

    // The token of one query is refused by every other.
    const list = { columns: ['id'], where: { note: 'quiet', id: { gt: 0 } }, orderBy: 'salary' };
    const { next: after } = await read(db, person, { ...list, page: { size: 2 } });
    const next = (changes, token = after) =>
      read(db, person, { ...list, ...changes, page: { size: 3, after: token } });
    expect(after).toMatch(/^[\w-]+$/);
    expect(Buffer.from(after, 'base64url').toString()).not.toContain('"20"');
    expect(ids((await next({ columns: undefined, where: { id: { gt: 0 }, note: 'quiet' } })).rows)).toEqual([
      3, 4, 5,
    ]);
    const others = [
      { where: {} },
      { orderBy: 'id' },
      { on: '2026-01-02' },
      { search: { text: 'p', columns: ['name'] } },
      { fused: true },
    ];
    for (const changes of others) await expect(next(changes)).rejects.toEqual(refusal('INVALID_PAGE_TOKEN'));
    for (const token of ['', 'x', after.slice(0, -4), `AAAA${after.slice(4)}`])
      await expect(next({}, token)).rejects.toEqual(refusal('INVALID_PAGE_TOKEN'));

    // Edits between two pages shift nothing, also where they remove the row that the token is from.
    const knownAt = await knownNow(db);
    const fixed = await read(db, person, { ...list, knownAt, page: { size: 2 } });
    await remove(db, person, { id: 2 });
    await put(db, person, { id: 7, name: 'P7', salary: 5, note: 'quiet' });
    await put(db, person, { id: 8, name: 'P8', salary: 35, note: 'quiet' });
    await update(db, person, { id: 1 }, { set: { salary: 45 } });
    expect(ids((await next({})).rows)).toEqual([3, 8, 4]);
    expect(ids((await next({ knownAt }, fixed.next)).rows)).toEqual([3, 4, 5]);

    await fuse(db, person, { keys: [{ id: 4 }, { id: 5 }], into: { id: 3 }, reason: 'one person' });
    const pages = await allPages(2, (page) => read(db, person, { fused: true, page, count: true }));
    expect(pages.map(({ rows, count }) => [ids(rows), count])).toEqual([
      [[1, 3], 5],
      [[6, 7], 5],
      [[8], 5],
    ]);

    // Values that do not fit in a search index are found all the same.
    await put(db, person, { id: 9, name: 'P9', salary: 1, note: `${'é'.repeat(3000)} needle` });
    const manyWords = Array.from({ length: 150_000 }, (_, at) => `w${at}`).join(' ');
    await put(db, person, { id: 10, name: 'P10', salary: 1, note: `${manyWords} Needle` });
    expect(ids(await read(db, person, { search: 'needle' }))).toEqual([9, 10]);
    expect(ids(await read(db, person, { search: 'É'.repeat(400) }))).toEqual([9]);
  });

  test.runIf(adapter === 'memory')('bad options are refused', async () => {
    const db = await open();
    await historise(db, person, people);
    const cycle = { or: [] };
    cycle.or.push(cycle);
    const cases = {
      INVALID_OPTIONS: [
        { page: { size: 0 } },
        { page: { size: 1 }, limit: 1 },
        { page: { size: 1 }, orderBy: false },
        { columns: [] },
        { where: { or: [null] } },
        { where: { or: [[]] } },
        { where: { salary: { contains: '1' } } },
        { where: { name: { contains: 1 } } },
        { search: { text: 'a', columns: ['salary'] } },
      ],
      UNKNOWN_COLUMN: [
        { columns: ['nme'] },
        { where: { or: [{ nme: 1 }] } },
        { search: { text: '', columns: ['nme'] } },
      ],
      INVALID_VALUE: [
        { search: 'a\0' },
        { where: { name: { startsWith: '\ud800' } } },
        { where: { or: [{ id: undefined }] } },
      ],
      LIMIT_EXCEEDED: [
        { where: cycle },
        { where: { or: Array(1001).fill({}) } },
        { search: 'a'.repeat(501) },
        { search: [...'abcdefghijklmnopq'].join(' ') },
      ],
    };
    for (const [code, list] of Object.entries(cases))
      for (const options of list) await expect(read(db, person, options)).rejects.toEqual(refusal(code));
    await expect(readStream(db, person, { page: { size: 1 } }).next()).rejects.toEqual(
      refusal('INVALID_OPTIONS'),
    );

    const other = await open();
    await historise(other, person, people);
    const { next } = await read(other, person, { page: { size: 1 } });
    await expect(read(db, person, { page: { size: 1, after: next } })).rejects.toEqual(
      refusal('INVALID_PAGE_TOKEN'),
    );
  });
});
