import { trackTable, undoBatch, withBatch } from '@red/audit';
import { apply, defineWarehouse } from '@red/automation';
import { migrate, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { erase, rewriteTables } from '@red/gdpr';
import { applyTable, dropColumn, dropTable, historise, read, reverse } from '@red/historisation';
import { findRuns } from '@red/registry';
import { applyMarts, defineMart, dropMart, grant } from '@red/security-views';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  codeOf,
  failure,
  file,
  item,
  itemWith,
  load,
  valuesOf,
} from '../packages/historisation/test/support/deliveries.js';
import { pausedFile } from '../packages/historisation/test/support/watched-file.js';
import { serverUrl } from './support/adapters.js';
import { onPool } from './support/host-pool.js';

const other = itemWith({}, { name: 'other' });
const wider = itemWith({ note: 'text' });
const eventually = (value) => expect.poll(value, { timeout: 60_000, interval: 10 });

async function pausedLoad(db) {
  const source = pausedFile('id,value\n1,long\n');
  onTestFinished(source.resume);
  const run = load(db, 2, source, { mode: 'delta' });
  await source.reached;
  return () => {
    source.resume();
    return run;
  };
}

describe.skipIf(!serverUrl)('writers that wait for a long load (server)', () => {
  test.each([
    ['this handle', 10],
    ['another process', 10],
    ['another process', 1],
  ])('of %s leave a pool of %i to readers and other writers, and keep their order', async (whose, max) => {
    const { db, prefix } = await onPool({ max });
    await load(db, 1, { 1: 'a' });
    await load(db, 1, { 1: 'a' }, { table: other });
    const finish = await pausedLoad(whose === 'this handle' ? db : (await onPool({}, prefix)).db);
    const deltas = [];
    for (let number = 1; number <= 12; number++) {
      deltas.push(load(db, 2, file(`id,value\n1,v${number}\n`), { mode: 'delta' }));
      await eventually(() => findRuns(db, { status: 'running' })).toHaveLength(number + 1);
    }

    await load(db, 2, { 1: 'b' }, { table: other });
    expect([await valuesOf(db, { table: other }), await valuesOf(db)]).toEqual([{ 1: 'b' }, { 1: 'a' }]);
    await finish();
    const stamps = (await Promise.all(deltas)).map(({ knownAt }) => knownAt);
    expect(stamps).toEqual(stamps.toSorted());
    expect(await valuesOf(db)).toEqual({ 1: 'v12' });
  });

  test('leave the only connection free, whatever they write, and can be cancelled', async () => {
    const { db, pool, prefix } = await onPool({ max: 1 });
    const table = itemWith({ value: { type: 'text', personal: true } });
    await load(db, 1, { 1: 'a' }, { table: other });
    await load(db, 1, { 1: 'a', 2: 'b' }, { table });
    const { id } = await load(db, 1, { 3: 'c' }, { table, mode: 'delta' });
    // The first erasure installs its tables.
    await erase(db, table, { id: 'nobody' });
    const holder = await onPool({}, prefix);
    const source = pausedFile('id,value\n1,long\n');
    onTestFinished(source.resume);
    const long = load(holder.db, 2, source, { table, mode: 'delta' });
    await source.reached;

    const controller = new AbortController();
    const cancelled = codeOf(load(db, 3, { 1: 'never' }, { table, signal: controller.signal }));
    const writers = Promise.all([
      reverse(db, id),
      erase(db, table, { id: '2' }),
      applyTable(db, table),
      historise(db, table, [{ id: '4', value: 'd' }], { mode: 'delta', dryRun: true }),
    ]);
    await eventually(() => findRuns(db, { status: 'running' })).toHaveLength(4);
    expect(await valuesOf(db, { table: other })).toEqual({ 1: 'a' });
    expect(await pool`select 1 as one`).toEqual([{ one: 1 }]);
    controller.abort();
    expect(await cancelled).toBe('CANCELLED');
    source.resume();
    await Promise.all([long, writers]);
    expect(await valuesOf(db, { table })).toEqual({ 1: 'long' });
    expect(await findRuns(db, { status: 'failed' })).toHaveLength(1);
  });

  test("give up after the site's own lock_timeout", async () => {
    const { db, prefix } = await onPool({ connection: { lock_timeout: '100ms' } });
    await load(db, 1, { 1: 'a' });
    const finish = await pausedLoad((await onPool({}, prefix)).db);
    expect((await failure(load(db, 3, { 1: 'b' }))).details.sqlState).toBe('55P03');
    await finish();
  });
});

/** A session whose transaction stays open after the statement, until `end`. */
async function openTransaction(prefix, statement) {
  const { pool } = await onPool({ connection: { application_name: 'report' } }, prefix);
  const session = await pool.reserve();
  const [{ pid }] = await session`select pg_backend_pid() as pid`;
  await session.unsafe(`begin; ${statement}`);
  let ending: Promise<void> | undefined;
  const end = () => {
    ending ??= session`rollback`.then(() => session.release());
    return ending;
  };
  onTestFinished(end);
  const waiters = () => pool`select from pg_locks where not granted and ${pid} = any(pg_blocking_pids(pid))`;
  return { pool, pid, end, waiters };
}

const mart = (columns) =>
  defineMart({ name: 'names', sql: ({ psb }) => `select ${columns} from ${psb}.item`, materialised: true });
const orders = (db) => `${db.schema('adm')}_app.orders`;
const createOrders = (db) =>
  db.transaction((tx) =>
    tx.script(
      raw(`create schema ${db.schema('adm')}_app; create table ${orders(db)} (id integer primary key)`),
    ),
  );
const withNote = (db) => ({
  component: 'notes',
  migrations: [(tx) => tx.script(sql`alter table ${db.name('psa', 'item')} add column extra text`)],
});
const view = (db) => `${db.schema('psb')}.item`;

const changes = {
  'a load that adds a column': {
    change: (db) => load(db, 2, [{ id: '1', value: 'a', note: 'n' }], { table: wider }),
  },
  dropColumn: { change: (db) => dropColumn(db, item, 'value') },
  dropTable: { change: (db) => dropTable(db, item) },
  apply: { change: (db) => apply(db, defineWarehouse({ tables: [wider] })) },
  'a migration': { change: (db) => migrate(db, withNote(db)) },
  'a new definition of a secured table': {
    before: (db) => grant(db, { role: 'nobody', table: item }),
    relation: (db) => `${db.schema('psv')}.item`,
    change: (db) => applyTable(db, wider),
  },
  'a changed mart': {
    before: (db) => applyMarts(db, [mart('id')]),
    relation: (db) => `${db.schema('apv')}.names`,
    change: (db) => applyMarts(db, [mart('id, value')]),
  },
  dropMart: {
    before: (db) => applyMarts(db, [mart('id')]),
    relation: (db) => `${db.schema('apb')}.names`,
    change: (db) => dropMart(db, 'names'),
  },
  rewriteTables: {
    change: (db) => rewriteTables(db, { relations: [{ schema: db.schema('psa'), name: 'item' }] }),
  },
  trackTable: { before: createOrders, relation: orders, change: (db) => trackTable(db, orders(db)) },
};

describe.skipIf(!serverUrl)("a change that meets a reader's open transaction (server)", () => {
  test.each(Object.keys(changes))('lets other readers pass, and ends after it: %s', async (name) => {
    const { before, relation = view, change } = changes[name];
    const { db, prefix } = await onPool({});
    await load(db, 1, { 1: 'a' });
    await before?.(db);
    const select = `select count(*) from ${relation(db)}`;
    const reader = await openTransaction(prefix, select);
    const changing = change(db);
    await eventually(reader.waiters).toHaveLength(1);
    expect(await reader.pool.unsafe(select)).toHaveLength(1);
    await reader.end();
    await changing;
  });

  test("lets an application's writers pass while an undo waits for one of them", async () => {
    const { db, prefix } = await onPool({});
    await createOrders(db);
    await trackTable(db, orders(db));
    const insert = (id) => `insert into ${orders(db)} (id) values (${id})`;
    const batch = await withBatch(db, {}, (tx) => tx.query(raw(insert(1))));
    const writer = await openTransaction(prefix, insert(2));
    const undoing = undoBatch(db, batch.id);
    await eventually(writer.waiters).toHaveLength(1);
    await writer.pool.unsafe(insert(3));
    await writer.end();
    await undoing;
    expect(await db.query(raw(`select id from ${orders(db)}`))).toEqual([{ id: '3' }]);
  });

  test.each([10, 1])('names the blocker in the end, and changes nothing, on a pool of %i', async (max) => {
    const { db, prefix } = await onPool({ max, connection: { lock_timeout: '300ms' } });
    await load(db, 1, { 1: 'a' });
    const reader = await openTransaction(prefix, `select from ${view(db)}`);
    const error = await failure(changes['a load that adds a column'].change(db));
    expect(error).toMatchObject({
      code: 'LOCK_TIMEOUT',
      message: expect.stringContaining(`process ${reader.pid} (`),
    });
    expect(error.details.blockers).toContainEqual(
      expect.objectContaining({ pid: reader.pid, application: 'report' }),
    );
    expect(await read(db, item)).toEqual([{ id: '1', value: 'a' }]);
    expect((await findRuns(db)).map(({ status }) => status).sort()).toEqual(['done', 'failed']);
  });
});
