import { defineTable } from '@red/core';
import {
  applyTable,
  correct,
  dropTable,
  missingReferences,
  readJoined,
  rejects,
  replayRejects,
  reverse,
} from '@red/historisation';
import { expect, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters } from '../../../test/support/adapters.js';
import { codeOf, counts, day, file, item, itemWith, load } from './support/deliveries.js';
import { order } from './support/orders.js';
import { columnsOf, query } from './support/queries.js';

/** The ids of the children whose parent is missing. Where there is SQL, CV and CVR must name the same. */
async function orphans(db, table) {
  const ids = (await missingReferences(db, table)).map(({ row }) => row.id).sort();
  if (db.kind === 'postgres') {
    const shown = await query(
      db,
      `
      select child.id from (table psa.${table.name}_cv union all table psa.${table.name}_cvr) missing
      join (select distinct bsk, id from psa.${table.name}) child using (bsk) order by 1`,
    );
    expect(shown).toEqual(ids);
  }
  return ids;
}

onEveryAdapter('a reference', (open) => {
  test('may come before its parent, and is missing only until that arrives', async () => {
    const db = await open();
    await load(db, 1, { o1: 'A', o2: 'B', o3: null }, { table: order });
    expect(await orphans(db, order)).toEqual(['o1', 'o2']);
    expect(await readJoined(db, order, { item: { table: item } }, { limit: 1 })).toMatchObject([
      { item: null },
    ]);
    const parent = await load(db, 1, { A: 'a' });
    expect(await orphans(db, order)).toEqual(['o2']);
    await reverse(db, parent.id);
    expect(await orphans(db, order)).toEqual(['o1', 'o2']);
    await load(db, 1, { A: 'a', B: 'b' });
    expect(await orphans(db, order)).toEqual([]);
    await dropTable(db, 'item');
    expect(await orphans(db, order)).toEqual(['o1', 'o2']);
  });

  test('may have several columns, whose numbers match by value', async () => {
    const db = await open();
    const parent = itemWith({ part: 'integer' }, { key: ['id', 'part'] });
    const references = { line: { table: 'item', columns: ['value', 'part'] } };
    const table = itemWith({ part: 'numeric' }, { name: 'child', references });
    await load(db, 1, file('id,part,value\nA,1,found'), { table: parent });
    await load(db, 1, file('id,value,part\nc1,A,1.0\nc2,A,2\nc3,A,'), { table });
    expect(await orphans(db, table)).toEqual(['c2']);
    const joined = await readJoined(db, table, { line: { table: parent } });
    expect(joined.map(({ line }) => line?.value)).toEqual(['found', undefined, undefined]);
  });

  test('may lead to its own table', async () => {
    const db = await open();
    const table = itemWith({ value: { type: 'text', references: 'item' } });
    expect((await load(db, 1, { clerk: 'boss', boss: null, stray: 'nobody' }, { table })).counts).toEqual(
      counts({ read: 3, added: 3 }),
    );
    expect(await orphans(db, table)).toEqual(['stray']);
    expect(await readJoined(db, table, { boss: { table } }, { where: { id: 'clerk' } })).toMatchObject([
      { boss: { id: 'boss' } },
    ]);
  });

  test('may be added to a table with history, and taken away again', async () => {
    const db = await open();
    await load(db, 1, { A: 'a' });
    await load(db, 1, { o1: 'A', o2: 'B' }, { table: itemWith({}, { name: 'order' }) });
    await applyTable(db, order);
    expect(await orphans(db, order)).toEqual(['o2']);
    const plain = itemWith({ value: { type: 'text', references: false }, placed: 'date' }, { name: 'order' });
    await applyTable(db, plain);
    expect(await missingReferences(db, plain)).toEqual([]);
  });

  test('that is added later leaves a replayed reject closed', async () => {
    const db = await open();
    const plain = itemWith({ placed: 'date' }, { name: 'order' });
    await load(db, 1, { A: 'a' });
    const run = await load(db, 1, file('id,value,placed\no1,A,soon\n'), { table: plain, force: true });
    await replayRejects(db, plain, { run: run.id, fix: (fields) => ({ ...fields, placed: day(1) }) });
    await applyTable(db, order);
    expect(await rejects(db, order)).toEqual([]);
  });

  test('is resolved also for a row that a reversal brings into view', async () => {
    const db = await open();
    await load(db, 1, { A: 'a' });
    const cover = await correct(db, order, {
      row: { id: 'o1', value: 'A' },
      from: day(1),
      to: day(9),
      reason: 'test',
    });
    await load(db, 2, { o1: 'B' }, { table: order });
    await load(db, 3, { o1: 'A' }, { table: order });
    expect(await orphans(db, order)).toEqual([]);
    await reverse(db, cover.id);
    expect(await orphans(db, order)).toEqual(['o1']);
  });

  test('survives renaming its column, and widening it after the key of its parent', async () => {
    const db = await open();
    const child = (name, column) =>
      defineTable({
        name: 'child',
        key: ['id'],
        columns: { id: 'text', [name]: { references: 'item', ...column } },
      });
    await load(db, 1, { 1: 'a' }, { table: itemWith({ id: 'integer' }) });
    await load(db, 1, { c1: 1, c2: 2 }, { table: child('value', { type: 'integer' }) });
    await applyTable(db, item);
    const renamed = child('item_id', { type: 'text', renamedFrom: 'value' });
    await applyTable(db, renamed);
    expect(await orphans(db, renamed)).toEqual(['c2']);
  });

  test("is refused where its type differs from the parent's key", async () => {
    const db = await open();
    await load(db, 1, { 1: 'a' }, { table: itemWith({ id: 'integer' }) });
    expect(await codeOf(applyTable(db, order))).toBe('INVALID_DEFINITION');
  });

  test("joins the parent as of the read's date or the child's own, as known then", async () => {
    const db = await open();
    await load(db, 2, { A: 'old' });
    const { knownAt } = await load(
      db,
      1,
      file(`id,value,placed\no1,A,${day(1)}\no2,A,${day(3)}\no3,A,${day(5)}\no4,A,`),
      { table: order },
    );
    await load(db, 5, { A: 'new' });
    const parents = async (asOf, options) =>
      (await readJoined(db, order, { item: { table: item, asOf } }, options)).map(
        (row) => row.item?.value ?? null,
      );
    expect(await parents('placed')).toEqual([null, 'old', 'new', null]);
    expect(await parents('placed', { knownAt })).toEqual([null, 'old', 'old', null]);
    expect(await parents(undefined, { on: day(4) })).toEqual(['old', 'old', 'old', 'old']);
    expect(await codeOf(parents('id'))).toBe('INVALID_OPTIONS');
  });

  test('must be named where there are two to one table', async () => {
    const db = await open();
    const reference = { type: 'text', references: 'item' };
    const table = itemWith({ value: reference, spare: reference }, { name: 'child' });
    await load(db, 1, { A: 'a', B: 'b' });
    await load(db, 1, [{ id: 'c1', value: 'A', spare: 'B' }], { table });
    expect(await codeOf(readJoined(db, table, { spare: { table: item } }))).toBe('INVALID_OPTIONS');
    expect(await readJoined(db, table, { spare: { table: item, via: 'spare' } })).toMatchObject([
      { spare: { value: 'b' } },
    ]);
  });
});

onSqlAdapters('the views of references', (open) => {
  test("HT and HV give the parent's bsk; CV lists what is missing in the key, and CVR elsewhere", async () => {
    const db = await open();
    const reference = { type: 'text', references: 'item' };
    const table = itemWith({ id: reference, value: reference }, { name: 'child' });
    await load(db, 1, { A: 'X', Y: 'A' }, { table });
    await load(db, 1, { A: 'a' });
    for (const object of ['ht', 'hv']) {
      const resolved = `select ht_reference, p.id from psa.child_${object} h join psb.item p on p.bsk = h.parent_bsk order by 1`;
      expect(await query(db, resolved)).toEqual(['id A', 'value A']);
    }
    expect(await query(db, 'select id from psa.child_cv')).toEqual(['Y']);
    expect(await query(db, 'select value from psa.child_cvr')).toEqual(['X']);
    for (const object of ['ht', 'hv', 'cv', 'cvr', 'pv2'])
      expect(await columnsOf(db, 'psa', `item_${object}`)).toEqual([]);
  });

  test('HT forgets what only a purged run referred to', async () => {
    const db = await open();
    await load(db, 1, { o1: 'A' }, { table: order });
    await reverse(db, (await load(db, 2, { o1: 'B' }, { table: order })).id, { purge: true });
    expect(await query(db, 'select value from psa.order_ht')).toEqual(['A']);
  });
});
