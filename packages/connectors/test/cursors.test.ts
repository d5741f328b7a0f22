import { postgres, rest } from '@red/connectors';
import { defineTable, inMemory, sql } from '@red/core';
import { applyRetention, setRetention } from '@red/gdpr';
import { historise, read, rejects, reverse, verify, versions } from '@red/historisation';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter, onServer, ownerUrl, serverUrl } from '../../../test/support/adapters.js';
import { localApi } from './local-api.js';
import { readSince } from './read-remote.js';
import { serverTable } from './source-table.js';

const define = (more = {}, columns = {}) =>
  defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', v: 'integer', ...columns }, ...more });
const item = define();
const ignore = { unknownColumns: 'ignore' };
const valuesOf = async (db, table = item, column = 'v') =>
  Object.fromEntries((await read(db, table)).map((row) => [row.id, row[column]]));
const day = (n) => `'2026-03-0${n} 10:00Z'`;

describe.skipIf(!serverUrl)('a Postgres source with a cursor', () => {
  onEveryAdapter('loaded', (open) => {
    async function setUp(columns = 'at timestamptz', options = {}) {
      const made = await serverTable(`id int, v text, ${columns}`);
      const db = await open();
      const source = postgres(serverUrl, { table: made.table, cursor: 'at', ...options });
      const poll = (more = {}, table = item) => historise(db, table, source, { ...ignore, ...more });
      return { ...made, db, poll };
    }

    test('goes back to before a reversed run, however many came after it', async () => {
      const { db, run, poll } = await setUp();
      const runs = [];
      for (const n of [1, 2, 3, 4]) {
        await run(`insert into $t values (${n}, ${n}, ${day(n)})`);
        runs.push(await poll());
      }
      await reverse(db, runs[1].id);
      const again = await poll();
      expect(again.counts.read).toBe(4);
      expect((await poll()).counts.read).toBe(0);
      await reverse(db, again.id);
      await reverse(db, runs[0].id);
      await poll();
      expect(await valuesOf(db)).toEqual({ 1: 1, 2: 2, 3: 3, 4: 4 });
    });

    test('reads the rows behind the cursor again for a column that is declared, or that the source gains', async () => {
      const { db, run, poll } = await setUp('at timestamptz, note text');
      await run(`insert into $t values (1, 1, ${day(1)}, 'a'), (2, 2, ${day(2)}, 'b')`);
      await poll();
      const wider = define({}, { note: 'text', size: { type: 'integer', optional: true } });
      await poll({}, wider);
      expect(await valuesOf(db, wider, 'note')).toEqual({ 1: 'a', 2: 'b' });
      expect((await poll({}, wider)).counts.read).toBe(0);

      await run('alter table $t add size int default 7');
      await poll({}, wider);
      expect(await valuesOf(db, wider, 'size')).toEqual({ 1: 7, 2: 7 });
      expect((await poll({}, wider)).counts.read).toBe(0);
    });

    test('an idle poll reads nothing, and still finds a late row among old ties', async () => {
      const { db, run, poll } = await setUp();
      await run(
        `insert into $t select n, n, case when n > 5 then timestamptz ${day(1)} end from generate_series(1, 50) n`,
      );
      await poll();
      for (let n = 0; n < 2; n++) expect((await poll({ transform: (row) => row })).counts.read).toBe(0);
      await run(`update $t set v = 0 where id = 7`);
      expect((await poll()).counts.changed).toBe(1);
      expect((await valuesOf(db))[7]).toBe(0);
    });

    test('a bad row is rejected once, and polls go on', async () => {
      const { db, run, poll } = await setUp();
      await run(`insert into $t values (1, 1, ${day(1)})`);
      await poll();
      await run(`update $t set v = 'x', at = ${day(2)}`);
      expect((await poll()).counts).toMatchObject({ read: 1, rejected: 1 });
      await poll();
      await run(`insert into $t values (2, 2, ${day(2)})`);
      expect((await poll()).counts).toMatchObject({ added: 1, rejected: 0, duplicate: 1 });
      await poll({ compareAll: true });
      expect(await rejects(db, item)).toHaveLength(1);
      expect(await valuesOf(db)).toEqual({ 1: 1, 2: 2 });
      expect((await verify(db)).problems).toEqual([]);

      await run(`insert into $t select n, 'x', ${day(3)} from generate_series(3, 30) n`);
      const held = [];
      for (let n = 0; n < 2; n++) held.push(await poll().catch((error) => error));
      expect(held).toMatchObject([{ code: 'DELIVERY_HELD' }, { code: 'DELIVERY_HELD' }]);
      const kept = await Promise.all(held.map(({ details: { run } }) => rejects(db, item, { run })));
      expect(kept.map(({ length }) => length)).toEqual([0, 28]);
    });

    test('many bad rows hold one poll, and the next loads the good ones, even if the bad ones change', async () => {
      const { db, run, poll } = await setUp();
      await run(`insert into $t values (1, 1, ${day(1)})`);
      await poll();
      await run(
        `insert into $t select n, case n when 2 then '2' else 'x' end, ${day(2)} from generate_series(2, 14) n`,
      );
      await expect(poll()).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
      await run(`update $t set v = 'y', at = ${day(3)} where v = 'x'`);
      const { id, counts } = await poll();
      expect(counts).toMatchObject({ added: 1, rejected: 12 });
      expect((await rejects(db, item)).map(({ run }) => run)).toEqual(Array(12).fill(id));
      expect(await valuesOf(db)).toEqual({ 1: 1, 2: 2 });
    });

    test('with dateColumn, a change that commits after a full load holds from its own stamp', async () => {
      const { db, table, run, session, poll } = await setUp();
      const timed = define({ businessTime: 'timestamp' });
      const full = () => historise(db, timed, postgres(serverUrl, { table }), ignore);
      await run(`insert into $t values (1, 1, ${day(1)})`);
      await poll({ dateColumn: 'at' }, timed);
      const slow = session();
      await slow(`begin; update $t set v = 2, at = ${day(2)}`);
      const stale = await full();
      await full();
      await slow('commit');
      await poll({ dateColumn: 'at' }, timed);

      const steps = async () =>
        (await versions(db, timed, { id: 1 })).map(({ from, row }) => [from.slice(0, 10), row.v]);
      for (const next of [async () => {}, full, () => reverse(db, stale.id)]) {
        await next();
        expect(await steps()).toEqual([
          ['2026-03-01', 1],
          ['2026-03-02', 2],
        ]);
      }
    });

    test.each([false, true])(
      'a comparison passes over what retention has removed (events: %s)',
      async (events) => {
        const { db, run, poll } = await setUp('at date');
        const table = define({ events });
        await run(
          `insert into $t values (1, 1, '2020-01-01'), (1, 2, '2020-02-01'), (2, 3, current_date - 2)`,
        );
        await poll({ dateColumn: 'at' }, table);
        await setRetention(db, { table, [events ? 'liveDays' : 'historyDays']: 30 });
        await applyRetention(db);
        const before = await versions(db, table, { id: 1 });
        const { counts } = await poll({ dateColumn: 'at', compareAll: true }, table);
        expect(counts).toMatchObject({ read: 3, unchanged: 3 });
        expect(await versions(db, table, { id: 1 })).toEqual(before);
        expect(before.map(({ row }) => row.v)).toEqual(events ? [] : [2]);
      },
    );

    test.each([{}, { dateColumn: 'at' }, { sequenceColumn: 'at' }])(
      'a comparison with %j ends deleted rows, and loads changes that have no stamp',
      async (options) => {
        const { db, run, poll } = await setUp(options.dateColumn && 'at date');
        expect((await poll({ ...options, compareAll: true })).counts.read).toBe(0);
        await run(
          `insert into $t select n, n, timestamptz ${day(1)} + n * interval '3 days' from generate_series(1, 4) n`,
        );
        await poll(options);
        await run('delete from $t where id = 1; update $t set v = 0 where id = 2');
        await poll({ ...options, compareAll: true, keepMissing: true });
        expect(await valuesOf(db)).toEqual({ 1: 1, 2: 0, 3: 3, 4: 4 });
        expect((await poll({ ...options, compareAll: true })).counts).toMatchObject({
          deleted: 1,
          unchanged: 3,
        });
        expect(await valuesOf(db)).toEqual({ 2: 0, 3: 3, 4: 4 });
        await run('delete from $t');
        await expect(poll({ ...options, compareAll: true })).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
      },
    );
  });

  test.each([
    [
      'a local time nine hours ahead',
      'timestamp',
      `now() at time zone 'UTC'`,
      `now() at time zone 'UTC' + '9 hours'`,
    ],
    [
      'a date that is tomorrow',
      'date',
      `(now() at time zone 'UTC')::date`,
      `now() at time zone 'UTC' + '1 day'`,
    ],
    ['an outsized number', 'bigint', '5', '9000000000'],
  ])('%s hides no later change', async (_, type, usual, odd) => {
    const { table, run } = await serverTable(`id int, at ${type}`);
    const source = postgres(serverUrl, { table, cursor: { column: 'at', overlap: 0 } });
    await run(`insert into $t values (1, ${usual}), (2, ${odd})`);
    const { cursor } = await readSince(source);
    await run(`insert into $t values (3, ${usual})`);
    expect((await readSince(source, cursor)).ids).toContain('3');
  });

  test.each([
    ['a time', 'timestamptz', (n) => `timestamptz ${day(1)} + interval '${n * 20} minutes'`],
    ['a number', 'bigint', (n) => 100_000 + n * 2000],
  ])(
    '%s waits for an open transaction, also one whose start the login cannot see',
    async (_, type, stamp) => {
      const { table, run, session } = await serverTable(`id int, v int, at ${type}`);
      await run('grant select on $t to public');
      const db = inMemory();
      const poll = () => historise(db, item, postgres(ownerUrl, { table, cursor: 'at' }), ignore);
      const insert = (n) => `insert into $t values (${n}, ${n}, ${stamp(n)})`;
      await run(insert(0));
      await poll();

      // There is always one open, and the cursor still moves on.
      const slow = [session(), session()];
      for (let n = 1; n <= 8; n++) {
        await slow[n % 2](`commit; begin; ${insert(2 * n - 1)}`);
        await run(insert(2 * n));
        await poll();
      }
      for (const each of slow) await each('commit');
      expect((await poll()).counts.read).toBeLessThan(10);
      expect(await read(db, item)).toHaveLength(17);
    },
  );

  onServer('stored', (open) => {
    test.each([undefined, 'at'])(
      'idle polls and comparisons store no statement (dateColumn: %s)',
      async (dateColumn) => {
        const db = await open();
        const { table, run } = await serverTable('id int, v int, at date');
        await run(`insert into $t select n, n, '2026-03-01' from generate_series(1, 500) n`);
        const source = postgres(serverUrl, { table, cursor: 'at' });
        for (const compareAll of [false, false, true, false, true, false])
          await historise(db, item, source, { ...ignore, dateColumn, compareAll });
        expect(await db.query(sql`select count(*) from ${db.name('psa', 'item_st')}`)).toEqual([
          { count: '500' },
        ]);
      },
    );
  });

  test('a first load stays behind a row that was stamped before its transaction began', async () => {
    const { table, run, session } = await serverTable('id int, at timestamptz');
    const source = postgres(serverUrl, { table, cursor: 'at' });
    const slow = session();
    await slow(`begin; insert into $t values (1, now() - interval '20 minutes')`);
    await run(`insert into $t values (0, ${day(1)}), (2, now())`);
    const { cursor } = await readSince(source);
    await slow('commit');
    expect((await readSince(source, cursor)).ids).toEqual(['1', '2']);
  });

  test('the cursor stays before a transaction that has not written yet', async () => {
    const { table, run, session } = await serverTable('id int, at timestamptz');
    const slow = session();
    await slow('begin');
    const [{ at }] = await slow('select now() as at, pg_sleep(1.1)');
    await run('insert into $t values (1, now())');
    const { cursor } = await readSince(postgres(serverUrl, { table, cursor: 'at' }));
    expect(Date.parse(cursor)).toBeLessThanOrEqual(at.getTime());
    await slow('rollback');
  });
});

test('records that an API gives again are not loaded again, and its clock bounds the cursor', async () => {
  const records = [1, 2, 3].map((id) => ({ id, v: id, at: `2026-03-01T1${id}:00:00Z` }));
  const api = await localApi(({ response, query: { since = '' } }) => {
    response.setHeader('date', 'Sun, 01 Mar 2026 12:30:00 GMT');
    return records.filter(({ at }) => at >= since);
  });
  const db = inMemory();
  const source = rest(api.origin, { cursor: { column: 'at', parameter: 'since' } });
  const poll = async () => (await historise(db, item, source, ignore)).counts;
  expect([await poll(), await poll(), await poll()].map(({ read }) => read)).toEqual([3, 0, 0]);
  records.push({ id: 4, v: 4, at: '2026-03-01T12:31:00Z' });
  expect((await poll()).added).toBe(1);

  // What another load has overwritten comes again.
  await historise(
    db,
    item,
    records.map(({ id }) => ({ id, v: 0 })),
  );
  expect((await poll()).changed).toBe(3);
});
