import { trackTable } from '@red/audit';
import { csv } from '@red/connectors';
import { defineTable, sql } from '@red/core';
import { applyRetention, erase, setRetention } from '@red/gdpr';
import { dropColumn, dropTable, historise, read, rejects, replayRejects, reverse } from '@red/historisation';
import { codeCategory, withRun } from '@red/registry';
import { applyMarts, defineMart, martStatus, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters, scratchFile } from '../../../test/support/adapters.js';
import {
  analyse,
  application,
  customer,
  expectForgotten,
  expectStored,
  order,
  placesWithMarker,
  sale,
  ship,
} from './shop.js';

const columns = { id: 'text', note: 'text', kind: { type: 'text', codes: 'kind' }, size: 'integer' } as const;
const item = defineTable({ name: 'item', key: ['id'], columns });
const on = (businessDate) => ({ businessDate, force: true });
/** Enough for a shard to have statistics. */
const items = (note) => Array.from({ length: 30 }, (_, n) => ({ id: `K${n}`, note, kind: 'box', size: n }));
const badItems = [
  { id: 'I4', note: 'MARK', kind: 'box', size: 'large' },
  { id: 'I5', note: 'MARK', kind: 'MARK-kind', size: 1 },
];

/** Items of 2020 with the marker in rows, rejects and unmatched codes and, on Postgres, in a mart and in statistics. */
async function withMarkedItems(open, select = 'id, note') {
  const db = await open();
  await codeCategory(db, { name: 'kind', codes: [{ code: 'box' }] });
  const run = await historise(db, item, [...items('MARK'), ...badItems], on('2020-01-01'));
  await expectStored(db);
  if (db.kind === 'memory') return { db, run };
  const query = ({ psb }) => `select ${select} from ${psb}.item_dr i`;
  await applyMarts(db, [defineMart({ name: 'notes', sql: query, materialised: true })]);
  await refreshMarts(db);
  await analyse(db);
  expect(await placesWithMarker(db)).toEqual(
    expect.arrayContaining([
      'statistics of psa.item.note',
      'psa.item_err',
      'apb.notes',
      'adm.code_unmatched',
    ]),
  );
  return { db, run };
}

onEveryAdapter('destroyed data', (open) => {
  test('of a purged run is gone from statistics, rejects, unmatched codes and marts', async () => {
    const { db, run } = await withMarkedItems(open);
    await reverse(db, run.id, { purge: true, cascade: true });
    await expectForgotten(db);
  });

  test('of a run that is purged after its reversal is gone from a mart that still had it', async () => {
    const { db, run } = await withMarkedItems(open);
    await reverse(db, run.id, { cascade: true });
    await historise(db, item, items('kept'), on('2020-01-02'));
    await reverse(db, run.id, { purge: true });
    await expectForgotten(db);
    expect((await read(db, item)).map(({ note }) => note)).toEqual(new Array(30).fill('kept'));
  });

  test('of a purged run is gone from its cursor', async () => {
    const db = await open();
    const since = () => Object.assign([sale(null, 'MARK')], { cursor: () => 'MARK', memo: () => 'MARK' });
    const run = await historise(db, order, { cursorName: 'address', since }, { mode: 'delta' });
    await expectStored(db, 'psa.order_ctl');
    await reverse(db, run.id, { purge: true });
    await expectForgotten(db);
  });

  test('that retention removes is gone from statistics, rejects, staging, unmatched codes and marts', async () => {
    const { db } = await withMarkedItems(open);
    await historise(db, item, items('kept'), on('2021-01-01'));
    const recent = await historise(db, item, [{ ...badItems[0], note: 'new' }], {
      mode: 'delta',
      force: true,
    });
    await setRetention(db, { table: item, historyDays: 0 });
    expect((await applyRetention(db, { dryRun: true })).tables.item.rejects).toBe(2);
    expect((await applyRetention(db)).tables.item.rejects).toBe(2);
    await expectForgotten(db);
    expect((await rejects(db, item)).map(({ run }) => run)).toEqual([recent.id]);
  });

  test('includes the reject of an event that is older than its load', async () => {
    const db = await open();
    const event = defineTable({
      name: 'event',
      key: ['id'],
      columns: { id: 'text', at: 'date', size: 'integer' },
      events: true,
    });
    const events = [
      { id: 'E1', at: '2020-01-01', size: 'MARK' },
      { id: 'E2', at: new Date().toISOString().slice(0, 10), size: 'large' },
    ];
    await historise(db, event, events, { dateColumn: 'at', force: true });
    await expectStored(db, 'psa.event_err');
    await setRetention(db, { table: event, liveDays: 30 });
    await applyRetention(db);
    await expectForgotten(db);
    expect(await rejects(db, event)).toMatchObject([{ fields: { id: 'E2' } }]);
  });

  test('of a dropped column is gone from rejects and staging, and the rest of a reject can be replayed', async () => {
    const db = await open();
    const { note: _, ...rest } = columns;
    const named = (from) => ({ ...rest, kind: 'text', note: { type: 'text', from } }) as const;
    const [before, after] = ['remark', 'comment'].map((from) =>
      defineTable({ name: 'item', key: ['id'], columns: named(from) }),
    );
    const text = 'id,remark,kind,size\nI1,MARK,box,1\nI2,MARK,box,large\nI3,a,MARK,box,3\n';
    const run = await historise(db, before, csv(scratchFile('items.csv', text)), on('2020-01-01'));
    await historise(db, after, [{ id: 'I1', comment: 'MARK', kind: 'box', size: 1 }], on('2020-01-02'));
    await analyse(db);

    await expectStored(db, 'psa.item_err', 'tsa.item_st');
    await dropColumn(db, 'item', 'note');
    await expectForgotten(db);
    const left = defineTable({ name: 'item', key: ['id'], columns: { ...rest, kind: 'text' } });
    expect((await rejects(db, left)).map(({ fields }) => fields)).toEqual([
      { id: 'I2', kind: 'box', size: 'large' },
    ]);
    await replayRejects(db, left, { run: run.id, fix: (fields) => ({ ...fields, size: 2 }) });
    expect(await read(db, left, { on: '2020-01-01' })).toHaveLength(2);
  });

  test.each([
    ['column', (db) => dropColumn(db, item, 'kind')],
    ['table', (db) => dropTable(db, item)],
  ])('of a dropped %s is gone from the unmatched codes', async (_, drop) => {
    const db = await open();
    await codeCategory(db, { name: 'kind', codes: [{ code: 'box' }] });
    await historise(db, item, [{ ...badItems[1], note: null }], on('2020-01-01'));
    await expectStored(db, 'adm.code_unmatched');
    await drop(db);
    await expectForgotten(db);
  });

  test('leaves a reference as two numbers, which a returning row and a later erasure still follow', async () => {
    const db = await open();
    const person = { id: 'C1', email: 'c1@example.com', note: null, born: null };
    await historise(db, customer, [person], on('2020-01-01'));
    const run = await historise(db, order, [sale('C1', 'a'), sale('C1', 'b', 'O2')], on('2020-01-01'));
    await historise(db, ship, [{ id: 'P', sale: 'O1', phone: 'MARK' }], on('2020-01-01'));
    await reverse(db, run.id, { purge: true });
    if (db.kind !== 'memory')
      expect(await db.query(sql`select customer_id from ${db.name('psa', 'order_ht')}`)).toEqual([
        { customer_id: null },
        { customer_id: null },
      ]);

    await historise(db, order, [sale(null, 'b'), sale('C1', 'c', 'O2')], on('2020-01-02'));
    if (db.kind !== 'memory')
      expect(await db.query(sql`select from ${db.name('psa', 'order_hv')}`)).toHaveLength(1);
    await erase(db, customer, { id: 'C1' });
    await expectForgotten(db);
  });
});

onSqlAdapters('a dropped table', (open) => {
  test('is gone from a mart that read it through a function', async () => {
    const db = await open();
    await historise(db, customer, [{ id: 'C1', email: null, note: 'MARK', born: null }]);
    const app = await application(
      db,
      `create function app.notes() returns setof text language plpgsql as 'begin return query select note from ${db.schema('psb')}.customer; end'`,
    );
    const query = `select note from ${app.name('notes')}() as note`;
    await applyMarts(db, [defineMart({ name: 'notes', sql: query, subject: false, materialised: true })]);
    await refreshMarts(db);
    expect(await placesWithMarker(db)).toContain('apb.notes');
    await dropTable(db, customer, { cascade: true });
    await expectForgotten(db);
  });
});

onSqlAdapters('retention', (open) => {
  test('takes expired entries of the log out of its statistics', async () => {
    const db = await open();
    for (const _ of [1, 2]) await withRun(db, { kind: 'chore' }, (run) => run.log('MARK'));
    await setRetention(db, { runLogDays: 0 });
    await analyse(db);
    expect(await placesWithMarker(db)).toContain('statistics of adm.run_log.message');
    await applyRetention(db);
    await expectForgotten(db);
  });

  test('leaves marts stale when it is cancelled, and the next call finishes them', async () => {
    const { db } = await withMarkedItems(open);
    await historise(db, item, items('kept'), on('2021-01-01'));
    await refreshMarts(db);
    await setRetention(db, { table: item, historyDays: 0 });
    const stop = new AbortController();
    await expect(
      applyRetention(db, { signal: stop.signal, onProgress: () => stop.abort() }),
    ).rejects.toMatchObject({ code: 'CANCELLED' });
    expect(await martStatus(db)).toMatchObject([{ stale: true }]);

    await applyRetention(db);
    await expectForgotten(db);
    expect(await martStatus(db)).toMatchObject([{ stale: false }]);
  });

  test('takes the rows of a tracked table out of statistics and marts', async () => {
    const db = await open();
    const app = await application(db, 'create table app.ticket (id int primary key, body text)');
    await trackTable(db, app.name('ticket'));
    await app.run(`insert into app.ticket values (1, 'MARK'), (2, 'MARK');
      create view app.open with (security_barrier) as select body from app.ticket where id > 0 with check option`);
    const query = `select body from ${app.name('ticket')}`;
    await applyMarts(db, [defineMart({ name: 'bodies', sql: query, materialised: true })]);
    await refreshMarts(db);
    await analyse(db);
    await expectStored(db, 'apb.bodies', 'statistics of app.ticket.body');
    await setRetention(db, { table: app.name('ticket'), liveDays: 0, historyDays: 0 });
    const view = () =>
      db.query(
        sql`select pg_get_viewdef(oid), reloptions from pg_class where oid = ${app.name('open')}::regclass`,
      );
    const before = await view();
    // The deletion is history, which expires in its turn.
    await applyRetention(db);
    await applyRetention(db);
    expect(await placesWithMarker(db)).toEqual([]);
    expect(await view()).toEqual(before);
  });
});
