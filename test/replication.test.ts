import { currentInstant, readAt } from '@red/audit';
import { copyWarehouse } from '@red/automation';
import { connect, defineTable } from '@red/core';
import { raw } from '@red/core/internal';
import { changes, historise, knownNow, read, readJoined } from '@red/historisation';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { inDatabase, runOn } from './support/citus-database.js';
import { administer, postgresTool } from './support/databases.js';
import { postgresBinaries, startLocalPostgres } from './support/local-postgres.js';
import {
  answersOf,
  customer,
  expectItWorks,
  expectTicketsWork,
  fillWarehouse,
  trackTickets,
} from './support/whole-warehouse.js';

const unsettled = { code: 'KNOWN_AT_UNSETTLED', message: expect.stringContaining('replica') };
const patiently = { timeout: 60_000 };

async function opened(url, options) {
  const db = await connect(url, options);
  onTestFinished(() => db.close());
  return db;
}

describe.runIf(postgresBinaries())('replication', () => {
  let [primary, standby] = [];
  beforeAll(async () => {
    const settings = ['fsync=off', 'wal_level=logical'];
    primary = await startLocalPostgres(postgresBinaries(), settings);
    standby = await startLocalPostgres(postgresBinaries(), settings, primary.url);
  });
  afterAll(async () => {
    for (const server of [standby, primary]) await server?.stop();
  });

  async function catchUp() {
    const [{ lsn }] = await runOn(primary.url, 'select pg_current_wal_lsn() as lsn');
    const replayed = () => runOn(standby.url, `select where pg_last_wal_replay_lsn() >= '${lsn}'`);
    await expect.poll(replayed, patiently).toHaveLength(1);
  }

  test('under a publication for all tables everything works, and every table can be changed', async () => {
    const server = administer(primary.url);
    const [url, reader] = [await server.database(), await server.role()];
    await runOn(url, 'create publication everything for all tables');
    const db = await server.open(url);
    const facts = await fillWarehouse(db, reader);
    const tickets = await trackTickets(db);

    await catchUp();
    const replica = await opened(inDatabase(standby.url, new URL(url).pathname.slice(1)));
    const early = { ...facts, tokens: [] };
    expect(await answersOf(replica, early)).toEqual(await answersOf(db, early));
    expect(await readAt(replica, tickets.table, tickets.instant)).toHaveLength(2);
    await expect(currentInstant(replica)).rejects.toMatchObject(unsettled);
    const copy = await server.open(await server.database());
    await copyWarehouse(replica, copy, { withoutTracked: true });
    expect(await read(copy, customer)).toEqual(await read(db, customer));
    await replica.close();

    await expectItWorks(db, facts, await answersOf(db, facts));
    await expectTicketsWork(db, tickets);
    const unchangeable = `
      select oid::regclass from pg_class c
      where relkind = 'r' and relpersistence = 'p' and oid >= 16384 and relreplident <> 'f'
        and not exists (select from pg_index where indrelid = c.oid and indisprimary)`;
    for (const each of [db, copy]) expect(await each.query(raw(unchangeable))).toEqual([]);
  });

  const shop = defineTable({ name: 'shop', key: ['id'], columns: { id: 'text', name: 'text' } });
  const stock = defineTable({
    name: 'stock',
    key: ['sku'],
    columns: { sku: 'text', shop: { type: 'text', references: 'shop' }, units: 'integer' },
  });
  const on = { businessDate: '2026-03-01' };
  const loadStock = (db, units) => historise(db, stock, [{ sku: 'tea', shop: 'S1', units }], on);

  test('a standby that lags gives no token whose answer would change, and its feed loses nothing', async () => {
    const db = await opened(primary.url);
    await historise(db, shop, [{ id: 'S1', name: 'Harbour' }], on);
    const first = await loadStock(db, 1);
    await catchUp();
    await runOn(standby.url, 'select pg_wal_replay_pause()');
    const paused = () => runOn(standby.url, `select where pg_get_wal_replay_pause_state() = 'paused'`);
    await expect.poll(paused, patiently).toHaveLength(1);
    const second = await loadStock(db, 2);

    const replica = await opened(standby.url);
    const feed = async (since) => {
      const units = [];
      for await (const { after } of changes(replica, stock, { since })) units.push(after.units);
      return units;
    };
    await expect(knownNow(replica)).rejects.toMatchObject(unsettled);
    for (const where of [undefined, { sku: 'tea' }])
      await expect(read(replica, stock, { knownAt: second.knownAt, where })).rejects.toMatchObject(unsettled);
    expect(await read(replica, stock, { knownAt: first.knownAt })).toMatchObject([{ units: 1 }]);
    expect(await readJoined(replica, stock, { shop: { table: shop } })).toEqual([
      { sku: 'tea', shop: { id: 'S1', name: 'Harbour' }, units: 1 },
    ]);
    expect(await feed()).toEqual([1]);

    await runOn(standby.url, 'select pg_wal_replay_resume()');
    await catchUp();
    expect(await read(replica, stock, { knownAt: second.knownAt })).toMatchObject([{ units: 2 }]);
    expect(await feed(first.knownAt)).toEqual([2]);
  });

  test('a subscriber follows the loads, and is a replica too', async () => {
    for (const name of ['published', 'subscribed']) await runOn(primary.url, `create database ${name}`);
    const [from, to] = ['published', 'subscribed'].map((name) => inDatabase(primary.url, name));
    const db = await opened(from);
    await loadStock(db, 1);
    await runOn(
      from,
      'create publication everything for all tables',
      `select pg_create_logical_replication_slot('slot', 'pgoutput')`,
    );
    const dump = await postgresTool('pg_dump', '--inserts', '--no-publications', from);
    await runOn(
      to,
      dump.replace(/^\\(?:un)?restrict .*/gm, ''),
      `create subscription slot connection '${from}' publication everything with (create_slot = false, copy_data = false)`,
    );
    await loadStock(db, 2);

    const replica = await opened(to);
    await expect.poll(() => read(replica, stock), patiently).toMatchObject([{ units: 2 }]);
    await expect(knownNow(replica)).rejects.toMatchObject(unsettled);
  });
});
