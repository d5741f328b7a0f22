import { setTimeout } from 'node:timers/promises';
import { currentInstant, readAt, trackTable, undoBatch, withBatch } from '@red/audit';
import { defineTable, sql, transact } from '@red/core';
import { raw } from '@red/core/internal';
import { applyRetention, erase, setRetention } from '@red/gdpr';
import { historise, knownNow, read, rejects, reverse, verify, versions } from '@red/historisation';
import { storageOf } from '@red/historisation/internal';
import { runLog } from '@red/registry';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters, uniquePrefix } from '../../../test/support/adapters.js';
import { customer, expectForgotten, loadDay, order, subject } from './shop.js';

const ago = (days) => new Date(Date.now() - days * 86_400_000).toISOString().slice(0, 10);
const tableOf = (name, settings) =>
  defineTable({ name, key: ['id'], columns: { id: 'integer', value: 'text' }, ...settings });
const item = tableOf('item', { dataset: 'shop' });
const behind = { code: 'BEHIND_HORIZON' };

async function loadPast(db, table, days = [400, 300, 200]) {
  const runs = [];
  for (const [index, age] of days.entries())
    runs.push(await historise(db, table, [{ id: 1, value: 'aba'[index] }], { businessDate: ago(age) }));
  return runs;
}

onEveryAdapter('retention', (open) => {
  test('keeps the current version, and refuses reads, loads and reversals behind the horizon', async () => {
    const db = await open();
    const runs = await loadPast(db, item);
    expect((await applyRetention(db)).tables.item.versions).toBe(0);
    await setRetention(db, { dataset: 'shop', historyDays: 90 });

    const dry = await applyRetention(db, { dryRun: true });
    expect(await read(db, item, { on: ago(250) })).toEqual([{ id: 1, value: 'b' }]);
    if (db.kind !== 'memory')
      expect(await db.query(sql`select from ${db.name('psa', 'item_del')}`)).toHaveLength(2);
    expect((await applyRetention(db)).tables).toEqual(dry.tables);

    expect(dry.tables.item).toMatchObject({ versions: 2, horizon: { on: ago(90) } });
    expect(await versions(db, item, { id: 1 })).toMatchObject([{ from: ago(200), row: { value: 'a' } }]);
    await expect(read(db, item, { on: ago(250) })).rejects.toMatchObject(behind);
    await expect(read(db, item, { on: ago(250), where: { id: 1 } })).rejects.toMatchObject(behind);
    await expect(loadPast(db, item, [100])).rejects.toMatchObject(behind);
    await expect(reverse(db, runs[2].id)).rejects.toMatchObject(behind);
    await historise(db, item, [{ id: 2, value: 'x', at: ago(100) }], {
      mode: 'delta',
      dateColumn: 'at',
      force: true,
    });
    expect(await rejects(db, item)).toMatchObject([behind]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('removes what is no longer believed, in steps, and lets a table override its data set', async () => {
    const db = await open();
    const [kept, rows] = [
      tableOf('kept', { dataset: 'shop' }),
      (value) => [1, 2, 3].map((id) => ({ id, value })),
    ];
    const first = await historise(db, item, rows('a'));
    await historise(db, item, rows('b'));
    await loadPast(db, kept);
    await setRetention(db, { dataset: 'shop', historyDays: 0 });
    await setRetention(db, { table: kept, historyDays: 'forever' });
    if (db.kind !== 'memory')
      expect(await db.query(sql`select from ${db.name('psa', 'kept_del')}`)).toEqual([]);

    const steps = [];
    await setTimeout(5);
    const report = await applyRetention(db, {
      stepSize: 2,
      onProgress: ({ removed }) => steps.push(removed),
    });
    expect(steps).toEqual([2, 3]);
    expect(report.tables.kept.versions).toBe(0);
    expect(await read(db, item, { knownAt: await knownNow(db) })).toEqual(rows('b'));
    await expect(read(db, item, { knownAt: first.knownAt })).rejects.toMatchObject(behind);
    await expect(read(db, item, { knownAt: first.knownAt, where: { id: 1 } })).rejects.toMatchObject(behind);
  });

  test('ends events by live days only', async () => {
    const db = await open();
    const event = tableOf('event', { events: true });
    await loadPast(db, event, [31, 30, 1]);
    await setRetention(db, { table: event, historyDays: 5 });
    expect((await applyRetention(db)).tables.event.versions).toBe(0);
    await setRetention(db, { table: event, liveDays: 30, holdUntil: '2999-01-01' });
    expect((await applyRetention(db)).tables.event.versions).toBe(0);
    await setRetention(db, { table: event, liveDays: 29 });
    expect((await applyRetention(db)).tables.event.versions).toBe(0);
    await setRetention(db, { table: event, liveDays: 30, holdUntil: null });
    await applyRetention(db);
    expect((await versions(db, event, { id: 1 })).map(({ from }) => from)).toEqual([ago(30), ago(1)]);
  });

  test('does not load again the rows with their own validity that have expired', async () => {
    const db = await open();
    const price = tableOf('price', { validity: { from: 'from', to: 'to', end: 'exclusive' } });
    const rows = [
      { id: 1, value: 'a', from: ago(400), to: ago(300) },
      { id: 1, value: 'b', from: ago(300), to: null },
    ];
    await historise(db, price, rows);
    await setRetention(db, { table: price, historyDays: 90 });
    await applyRetention(db);
    expect((await historise(db, price, rows)).counts).toMatchObject({ suppressed: 1, unchanged: 1 });
  });

  test("expires staging with the rejects of held runs and those that are nobody's, and the run log", async () => {
    const db = await open();
    const brief = tableOf('brief', { stagingDays: 0, columns: { id: 'integer', value: 'integer' } });
    const run = await historise(
      db,
      brief,
      [
        { id: 'x', value: 1 },
        { id: 2, value: 'x' },
        { id: 3, value: 3 },
      ],
      { force: true },
    );
    await expect(historise(db, brief, [{ id: 4, value: 'x' }])).rejects.toMatchObject({
      code: 'DELIVERY_HELD',
    });
    await setRetention(db, { runLogDays: 0 });
    await setTimeout(5);

    const report = await applyRetention(db);
    expect(report.tables.brief).toMatchObject({ staged: 3, rejects: 2 });
    expect(await rejects(db, brief)).toMatchObject([{ fields: { id: 2 } }]);
    expect(await runLog(db, { run: run.id })).toEqual([]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('spares what a legal hold keeps, and finishes the erasure when that has ended', async () => {
    const db = await open();
    await loadDay(db, 1);
    await loadDay(db, 2);
    const { id } = await erase(db, customer, subject, { tables: { order: { holdUntil: ago(-2) } } });
    await setRetention(db, { table: order, historyDays: 0 });
    if (db.kind !== 'memory')
      expect(await db.query(sql`select distinct id from ${db.name('psa', 'order_del')}`)).toEqual([
        { id: 'O2' },
      ]);
    expect((await applyRetention(db)).holdsEnded).toEqual([]);
    expect(await versions(db, order, { id: 'O1' }, { knownAt: 'ever' })).toHaveLength(3);

    // The hold's day comes. A fake clock would stop the embedded engine, which waits on it.
    await transact(db, async (tx) => {
      const { ledger } = storageOf(tx);
      const [erasure] = await ledger.erasures();
      ledger.save({
        ...erasure,
        rules: { ...erasure.rules, order: { action: 'anonymise', holdUntil: ago(0) } },
      });
    });
    expect((await applyRetention(db)).holdsEnded).toEqual([id]);
    await expectForgotten(db);
  });

  test('refuses unknown names and malformed days', async () => {
    const db = await open();
    await expect(setRetention(db, { table: 'none', historyDays: 1 })).rejects.toMatchObject({
      code: 'TABLE_NOT_FOUND',
    });
    await expect(setRetention(db, { dataset: 'none' })).rejects.toMatchObject({ code: 'DATASET_NOT_FOUND' });
    await expect(setRetention(db, { runLogDays: -1 })).rejects.toMatchObject({ code: 'INVALID_OPTIONS' });
  });
});

onSqlAdapters('retention of a tracked table', (open) => {
  test('ends rows by their last change, and history by its age', async () => {
    const db = await open();
    const table = `public.${uniquePrefix()}`;
    await db.query(raw(`create table ${table} as select 1 as id, now() - interval '40 days' as created_at`));
    await db.query(raw(`alter table ${table} add primary key (id)`));
    await trackTable(db, table, { takeOverFields: true });
    const then = await currentInstant(db);
    const batch = await withBatch(db, { dataset: 'shop' }, (tx) =>
      tx.query(raw(`insert into ${table} values (2), (3), (4)`)),
    );

    await setRetention(db, { table, liveDays: 30 });
    expect((await applyRetention(db)).tracked[table]).toEqual({ rows: 1, entries: 0 });
    expect(await readAt(db, table, then)).toMatchObject([{ id: 1 }]);

    await setRetention(db, { table, historyDays: 0 });
    await setTimeout(5);
    expect((await applyRetention(db, { dryRun: true })).tracked[table].entries).toBe(4);
    expect((await applyRetention(db, { stepSize: 3 })).tracked[table].entries).toBe(4);
    expect(await readAt(db, table, await currentInstant(db))).toHaveLength(3);
    await expect(readAt(db, table, then)).rejects.toMatchObject({ code: 'OUTSIDE_HISTORY' });
    await expect(undoBatch(db, batch.id)).rejects.toMatchObject({ code: 'NOT_REVERSIBLE' });
  });
});
