import { copyWarehouse } from '@red/automation';
import { csv, jsonLines } from '@red/connectors';
import { defineTable, inMemory, sql, transact } from '@red/core';
import { raw } from '@red/core/internal';
import { applyRetention, erase, exportSubject, setRetention } from '@red/gdpr';
import { applyTable, correct, dropColumn, fuse, historise, reverse } from '@red/historisation';
import { storageOf } from '@red/historisation/internal';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { citusUrl, onServer, onSqlAdapters } from '../../../test/support/adapters.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { customer, day, delta, expectForgotten, order, personal, subject, withCustomers } from './shop.js';

const load = (db, table, source, { sizes = {}, ...options }) =>
  withSizes({ ...sizes, minKeysForCases: 1 }, () =>
    historise(db, table, source, { force: true, ...options }),
  );
const file = (lines, options?) => csv(Buffer.from(`${lines.join('\n')}\n`), options);
const recordsIn = async (db, name) =>
  (await db.query(sql`select record from ${db.name('tsa', name)} order by run, line`)).map(
    (row) => row.record,
  );

const columns = {
  id: 'integer',
  name: personal,
  size: 'integer',
  big: 'bigint',
  amount: 'numeric',
  weight: 'double',
  open: 'boolean',
  born: 'date',
  seen: 'timestamp',
  code: 'uuid',
  extra: 'json',
} as const;
const tableOf = (given = {}, settings = {}) =>
  defineTable({ name: 'item', key: ['id'], columns: { ...columns, ...given }, ...settings });
const item = tableOf();
const uuid = '123e4567-e89b-12d3-a456-426614174000';
const header = Object.keys(columns).join();
const lines = [
  `1,"a,""b"" %s",-7,9007199254740993,1.50,0.1,true,2011-12-30,2026-03-01T09:30:00Z,${uuid},`,
  '2,,,,,,,,,,',
  `3,"two\nlines",0,0,-0.001,12345678.901234,false,0987-01-02,1899-12-31T23:59:59Z,${uuid},`,
];

onSqlAdapters('staging that history shows', (open) => {
  test('gives each record as delivered, in any session, and stores only those that history cannot write', async () => {
    const db = await open();
    const odd = '4,x,+1,,,,,,,,';
    await load(db, item, file([header, ...lines, odd]), day(1));
    expect(await recordsIn(db, 'item_st')).toEqual([odd]);

    const inOddSession = await db.transaction(async (tx) => {
      await tx.script(
        raw(`set local datestyle = 'German'; set local timezone = 'Pacific/Apia';
                           set local extra_float_digits = -5; set local search_path = ''`),
      );
      return tx.query(sql`select record from ${db.name('tsa', 'item')} order by line`);
    });
    expect(inOddSession.map(({ record }) => record)).toEqual([...lines, odd]);
  });
});

onServer('staging that history shows', (open) => {
  test('keeps percent signs and quotes in the names of an object', async () => {
    const db = await open();
    const name = `100%s '%1$s' "%`;
    const table = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', [name]: 'text' } });
    const objects = [1, 2].map((id) => ({ id, [name]: '%s' }));
    await load(db, table, objects, day(1));
    expect(await recordsIn(db, 'item')).toEqual(objects.map((object) => JSON.stringify(object)));
    expect(await recordsIn(db, 'item_st')).toEqual([]);
  });

  test('is exported, counted and erased with its person, and never stored on the way', async () => {
    const db = await withCustomers(open);
    const sales = (buyer, street) => [
      'id,customer_id,address,total',
      `O1,${buyer},${street},1`,
      `O2,C2,Elm Street,1`,
    ];
    await load(db, order, file(sales('C2', 'Oak Street')), day(1));
    await load(db, order, file(sales(subject.id, 'MARK street')), day(2));
    await load(db, customer, file(['id,email,note,born', 'MARK-id,MARK@example.com,,']), delta(2));
    expect(await recordsIn(db, 'customer_st')).not.toContain('MARK-id,MARK@example.com,,');
    const { tables } = await exportSubject(db, customer, subject);
    expect(tables.customer.staged.at(-1).record).toBe('MARK-id,MARK@example.com,,');
    expect(tables.order.staged).toMatchObject([{ line: 2, record: 'O1,MARK-id,MARK street,1' }]);

    for (const table of ['customer_st', 'order_st']) {
      const check = sql`add check (record not like '%MARK%') not valid`;
      await db.transaction((tx) => tx.script(sql`alter table ${db.name('tsa', table)} ${check}`));
    }
    const receipt = await erase(db, customer, subject);
    expect(receipt.tables).toMatchObject({ customer: { staged: 2 }, order: { staged: 1 } });
    expect(await recordsIn(db, 'order')).toEqual(sales('C2', 'Oak Street').slice(1));
    await expectForgotten(db);
  });

  test('neither loses nor gains a record when a purge changes what later runs opened', async () => {
    const db = await open();
    const table = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', value: 'text' } });
    await load(db, table, file(['id,value', '1,a', '2,a', '3,a']), day(1));
    const purged = await load(db, table, file(['id,value', '1,b', '2,b', '3,a']), day(2));
    await load(db, table, file(['id,value', '1,a', '2,b', '3,c']), day(3));
    expect(await recordsIn(db, 'item_st')).toEqual([]);
    await reverse(db, purged.id, { purge: true });
    expect(await recordsIn(db, 'item')).toEqual(['1,a', '2,a', '3,a', '1,a', '3,c']);
    expect(await recordsIn(db, 'item_st')).toEqual(['1,a']);
  });

  test.skipIf(citusUrl)('is the same in a copy', async () => {
    const [db, copy] = [await open(), await open()];
    await load(db, item, file([header, ...lines]), day(1));
    await copyWarehouse(db, copy);
    expect([await recordsIn(copy, 'item'), await recordsIn(copy, 'item_st')]).toEqual([lines, []]);
  });

  test('stays under a view of its reader through changes of columns', async () => {
    const db = await open();
    await load(db, item, file([header, ...lines]), day(1));
    const own = sql`create view ${db.name('tsa', 'own')} as table ${db.name('tsa', 'item')}`;
    await db.transaction((tx) => tx.script(own));
    const { code, ...others } = columns;
    const added = { type: 'timestamp', optional: true };
    const wider = {
      ...others,
      size: 'double',
      big: 'text',
      added,
      token: { type: 'text', renamedFrom: 'code' },
    };
    await applyTable(db, tableOf({}, { columns: wider }));
    expect([await recordsIn(db, 'own'), await recordsIn(db, 'item_st')]).toEqual([lines, []]);
    await applyTable(db, tableOf({}, { columns: { ...wider, born: 'timestamp' } }));
    expect([await recordsIn(db, 'own'), await recordsIn(db, 'item_st')]).toEqual([lines, lines]);
    await dropColumn(db, 'item', 'name');
    expect(await recordsIn(db, 'own')).toEqual([]);
  });

  test('has each record of a key that a delivery has more than once', async () => {
    const db = await open();
    const shape = { key: ['id'], columns: { id: 'integer', value: 'text' } } as const;
    const rate = defineTable({
      name: 'rate',
      ...shape,
      validity: { from: 'since', to: 'until', end: 'exclusive' },
    });
    const periods = [
      '1,a,2020-01-01,2020-02-01',
      '2,a,2020-01-01,',
      '1,a,2020-02-01,2020-03-01',
      '1,b,2020-04-01,',
    ];
    await load(db, rate, file(['id,value,since,until', ...periods]), day(1));
    expect(await recordsIn(db, 'rate')).toEqual(periods);

    const repeated = ['1,a', '2,a', '1,a', '3,a', '2,b', '4,a'];
    for (const batch of [2, 1000]) {
      const table = defineTable({ name: `item${batch}`, ...shape });
      const sizes = { batch, recordsPerTurn: batch, writeBatch: batch, feedWriteBatch: batch };
      await load(db, table, file(['id,value', ...repeated]), { ...day(1), sizes });
      expect(await recordsIn(db, table.name)).toEqual(repeated);
    }
  });

  test('ends with its days, and is counted', async () => {
    const db = await open();
    await load(db, item, file([header, ...lines, '4,x,+1,,,,,,,,']), day(1));
    await applyTable(db, tableOf({}, { stagingDays: 0 }));
    expect((await applyRetention(db)).tables.item.staged).toBe(4);
    expect(await recordsIn(db, 'item')).toEqual([]);
  });

  test('stays what a warehouse that stores every record has, whatever happens to history', async () => {
    const numRuns = 4 * Number(process.env.RED_TEST_EFFORT ?? 1);
    const seed = Number(process.env.RED_TEST_SEED ?? 1);
    let shown = 0;
    await fc.assert(
      fc.asyncProperty(story, async ([table, deliveries, changes]) => {
        const [db, reference] = [await open(), inMemory()];
        async function onBoth(step) {
          const [result, expected] = [await step(db), await step(reference)];
          expect(result).toEqual(expected);
          const stored = await transact(reference, async (tx) => {
            const storage = storageOf(tx);
            return storage.table(await storage.catalog.definition('item')).staging.find({});
          });
          const found = await db.query(
            sql`select run, line, record from ${db.name('tsa', 'item')} order by 1, 2`,
          );
          expect(found).toEqual(
            stored.map(({ run, line, record }) => ({ run: `${run}`, line: `${line}`, record })),
          );
          return result;
        }
        const runs = [];
        const change = ([name, number]) =>
          onBoth((each) =>
            changeBy[name](each, number, runs, table).catch(({ code }) => code ?? expect.fail(name)),
          );
        for (const [index, { write, rows, date, between, ...options }] of deliveries.entries()) {
          const given = { ...options, businessDate: `2020-03-0${date ?? index + 1}` };
          runs.push(await onBoth(async (each) => (await load(each, table, write(rows), given)).id));
          if (between) await change(between);
        }
        shown += (await recordsIn(db, 'item')).length - (await recordsIn(db, 'item_st')).length;
        for (const each of changes) await change(each);
        await db.close();
      }),
      { numRuns, seed, endOnFailure: true },
    );
    expect(shown).toBeGreaterThan(numRuns);
  });
});

/** Few values, so that rows return. Most are written as Postgres would write them. */
const usually = (usual, odd) =>
  fc.oneof(
    { weight: 30, arbitrary: fc.constantFrom(...usual) },
    { weight: 1, arbitrary: fc.constantFrom(...odd) },
  );
const row = fc.record(
  {
    name: usually(['Ann', 'Zoë %s', 'a b', null], ['', 'a,b;c', '5" disk', 'x\r\ny', ' x', 'NA', '\\N']),
    size: usually([1, -20, null], ['+1', '01', 'bad']),
    big: usually(['9007199254740993', null], ['-0']),
    amount: usually(['1.50', '-0.001'], ['.5', '1e2', '-0.0']),
    weight: usually([0.1, 1234567.89012345, 100, null], [0.1 + 0.2, 1e21, 1e-7, '1.0', '-0', 'NaN']),
    open: usually([true, false], ['yes', 'T', ' true', 'true\r']),
    born: usually(['2011-12-30', '0987-01-02', null], ['2020/1/2']),
    seen: usually(['2026-03-01T09:30:00.120Z'], ['2026-03-01 09:30:00', '2026-03-01T09:30:00.123456+01:00']),
    code: usually([uuid, null], [uuid.toUpperCase()]),
    extra: usually([null], ['[1]']),
  },
  { noNullPrototype: true },
);

const asCsv = fc
  .record({
    delimiter: fc.constantFrom(',', ';', '\t', '-', '%'),
    quote: fc.constantFrom('needed', 'needed', 'all', 'strings'),
    nullMarker: fc.constantFrom(undefined, 'NA', '%s'),
    names: fc.shuffledSubarray(Object.keys(columns), { minLength: Object.keys(columns).length }),
  })
  .map(({ delimiter, quote, nullMarker, names }) => (rows) => {
    function field(value) {
      if (value === null) return nullMarker ?? '';
      const text = String(value);
      const isQuoted = quote === 'all' || (quote === 'strings' && typeof value === 'string');
      return isQuoted || /^$|["\r\n]/.test(text) || text.includes(delimiter)
        ? `"${text.replaceAll('"', '""')}"`
        : text;
    }
    const records = rows.map((each) => names.map((name) => field(each[name])).join(delimiter));
    return file([names.join(delimiter), ...records], { delimiter, nullMarker });
  });

const story = fc.array(row, { minLength: 3, maxLength: 3 }).chain((pool) => {
  const changeOf = (names) => fc.tuple(fc.constantFrom(...names), fc.nat(3));
  const delivery = fc.record({
    write: fc.oneof(
      asCsv,
      asCsv,
      fc.constant((rows) => rows),
      fc.constant((rows) => jsonLines(Buffer.from(rows.map((each) => `${JSON.stringify(each)}\n`).join('')))),
    ),
    rows: fc
      .array(fc.option(fc.constantFrom(...pool), { freq: 8 }), { minLength: 8, maxLength: 8 })
      .map((rows) => rows.flatMap((each, index) => (each ? { id: (index % 7) + 1, ...each } : []))),
    mode: fc.constantFrom('full', 'delta'),
    stage: fc.constantFrom('changes', 'changes', 'all'),
    transform: fc.constantFrom(undefined, undefined, undefined, (record) => ({ ...record, name: 'Max' })),
    sizes: fc.oneof(fc.constant({}), tinySizes),
    date: fc.option(fc.integer({ min: 1, max: 4 }), { freq: 2 }),
    between: fc.option(changeOf(['reverse', 'purge', 'correct', 'fuse']), { freq: 2 }),
  });
  return fc.tuple(
    fc.constantFrom(item, item, tableOf({ size: { type: 'integer', tracked: false } })),
    fc.array(delivery, { minLength: 4, maxLength: 4 }),
    fc.array(changeOf(Object.keys(changeBy)), { minLength: 3, maxLength: 3 }),
  );
});

/** Each gives what it reports about staging. */
const changeBy = {
  erase: async (db, number, _, table) => (await erase(db, table, { id: number + 1 })).tables.item.staged,
  anonymise: async (db, number, _, table) =>
    (await erase(db, table, { id: number + 1 }, { tables: { item: { action: 'anonymise' } } })).tables.item
      .staged,
  purge: async (db, number, runs) => void (await reverse(db, runs[number % runs.length], { purge: true })),
  reverse: async (db, number, runs) => void (await reverse(db, runs[number % runs.length])),
  async correct(db, number, _, table) {
    await correct(db, table, { row: { id: number + 1, name: 'Eve' }, from: '2020-03-02', reason: 'wrong' });
  },
  async fuse(db, number, _, table) {
    await fuse(db, table, { keys: [{ id: number + 2 }], into: { id: 1 }, reason: 'the same' });
  },
  async expire(db, number) {
    const historyDays = Math.floor((Date.now() - Date.UTC(2020, 2, number + 2)) / 86_400_000);
    await setRetention(db, { table: 'item', historyDays });
    return (await applyRetention(db)).tables.item.staged;
  },
  async redefine(db, number) {
    const changed = [
      { size: 'double', big: 'text', added: { type: 'text', optional: true } },
      { born: 'timestamp', size: 'numeric' },
      { born: 'text', code: 'text', amount: 'text' },
      { code: undefined, renamed: { type: 'uuid', renamedFrom: 'code' } },
    ][number];
    const entries = Object.entries({ ...columns, ...changed }).filter(([, column]) => column);
    await applyTable(db, defineTable({ name: 'item', key: ['id'], columns: Object.fromEntries(entries) }));
  },
  drop: async (db, number) => (number === 0 ? dropColumn(db, 'item', 'name') : undefined),
};
