import { defineTable } from '@red/core';
import { historise } from '@red/historisation';
import { applyMarts, defineMart, grant, readAs, revoke } from '@red/security-views';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';
import { allPages } from '../../../test/support/all-pages.js';

const define = (name, indexes) =>
  defineTable({
    name,
    key: ['id'],
    columns: {
      id: { type: 'text', personal: true },
      tenant: 'text',
      name: 'text',
      phone: { type: 'text', personal: true },
      salary: { type: 'integer', sensitive: true },
      note: { type: 'text', hidden: true },
    },
    rowsBy: ['tenant'],
    indexes,
  });
const onProtected = [
  { where: ['tenant'], orderBy: 'salary' },
  { orderBy: 'id' },
  { search: ['name', 'phone', 'note'] },
];

/** The reader sees all of tenant A, and of B only the names and the ends of phone numbers. `secret` is in all else. */
const rowsWith = (secret) => [
  ...Array.from({ length: secret * 5 }, (_, at) => ({
    id: `c${at}`,
    tenant: 'C',
    name: `Ann ${secret}`,
    phone: 'x',
    salary: at,
    note: 'x',
  })),
  ...[1, 2, 3, 4].flatMap((at) => [
    {
      id: `a${at}`,
      tenant: 'A',
      name: `Ann ${at % 2}`,
      phone: `0${at} 555`,
      salary: at % 3 || null,
      note: `x${secret}`,
    },
    {
      id: `b${(at * secret) % 5}`,
      tenant: 'B',
      name: `Bob ${at}`,
      phone: `x${secret}${secret} 000${at}`,
      salary: (at * secret) % 5,
      note: `${secret}`,
    },
  ]),
];

const member = { roles: ['member'], attributes: { tenant: 'A' } };
const column = fc.constantFrom('id', 'name', 'phone', 'salary', 'note');
const condition = fc.constantFrom(
  { salary: { gt: 1 } },
  { salary: null },
  { id: { startsWith: 'b' } },
  { phone: { contains: 'x1' } },
  { note: { contains: '1' } },
  { tenant: 'C' },
  { name: { startsWith: 'b' } },
);
const query = fc.record(
  {
    where: fc.record({ or: fc.array(condition, { minLength: 1, maxLength: 3 }) }),
    search: fc.oneof(
      fc.constantFrom('ann', 'x1', '0001', '1'),
      fc.record({
        text: fc.constantFrom('x', '555', 'ann'),
        columns: fc.constant(['name', 'phone', 'note']),
      }),
    ),
    orderBy: fc.array(fc.record({ column, descending: fc.boolean() }), { maxLength: 2 }),
    columns: fc.uniqueArray(column, { minLength: 1 }),
  },
  { requiredKeys: [] },
);

onEveryAdapter('lists of a reader', (open, adapter) => {
  test('no page, count, search or token tells of a hidden row or value', async () => {
    const db = await open();
    // Only a table without an index on a protected column is read in a single statement.
    const twins = [define('one', onProtected), define('two', [{ where: ['tenant'], orderBy: 'name' }])];
    for (const [at, table] of twins.entries()) {
      await historise(db, table, rowsWith(at * 2 + 1));
      await grant(db, {
        role: 'member',
        table,
        rows: { tenant: { attribute: 'tenant' } },
        reveal: ['id', 'phone', 'salary'],
      });
      await grant(db, { role: 'member', table, rows: { tenant: ['B'] }, mask: { phone: 'partial' } });
    }
    async function observe(table, options) {
      const pages = await allPages(3, (page) =>
        readAs(db, member, table, { ...options, page, count: !page.after }),
      );
      return pages.map(({ rows, next, count }) => ({ rows, count, token: next?.length }));
    }
    const property = fc.asyncProperty(query, async (options) => {
      const pages = await observe(twins[0], options);
      expect(await observe(twins[1], options)).toEqual(pages);
      const whole = await readAs(db, member, twins[0], options);
      expect([pages.flatMap(({ rows }) => rows), pages[0].count]).toEqual([whole, whole.length]);
    });
    const numRuns = Number(process.env.RED_LIST_RUNS ?? { memory: 150, embedded: 5, server: 25 }[adapter]);
    await fc.assert(property, { numRuns, seed: 21, examples: [[{}], [{ orderBy: 'salary' }]] });

    const [table] = twins;
    const names = async (options) => (await readAs(db, member, table, options)).map(({ name }) => name);
    expect(await names({ search: '0002' })).toEqual(['Bob 2']);
    expect(await names({ search: '03 555' })).toEqual(['Ann 1']);

    const { next: after } = await readAs(db, member, table, { page: { size: 1 } });
    const second = (reader) => readAs(db, reader, table, { page: { size: 1, after }, count: true });
    expect(await second({ ...member })).toMatchObject({ rows: [{ id: 'a2' }], count: 8 });
    for (const other of ['member', { ...member, attributes: { tenant: 'C' } }])
      await expect(second(other)).rejects.toMatchObject({ code: 'INVALID_PAGE_TOKEN' });
    await revoke(db, { role: 'member', table });
    expect(await second(member)).toEqual({ rows: [], next: undefined, count: 0 });
  });
});

onServer('lists of a mart', (open) => {
  test('pages give each row once, also where rows are equal and there is no key', async () => {
    const db = await open();
    await historise(db, define('staff'), rowsWith(1));
    const mart = defineMart({
      name: 'names',
      sql: ({ psb }) => `select tenant, name as bsk from ${psb}.staff`,
      rowsBy: ['tenant'],
      columns: { bsk: { sensitive: false } },
    });
    await applyMarts(db, [mart]);
    await grant(db, { role: 'member', mart, rows: { tenant: ['A', 'B'] } });
    const options = {
      columns: ['bsk'],
      search: 'ann',
      orderBy: { column: 'bsk', descending: true },
      count: true,
    };
    const pages = await allPages(1, (page) => readAs(db, 'member', mart, { ...options, page }));
    expect(pages.map(({ rows, count }) => [rows, count])).toEqual(
      ['Ann 1', 'Ann 1', 'Ann 0', 'Ann 0'].map((bsk) => [[{ bsk }], 4]),
    );
  });
});
