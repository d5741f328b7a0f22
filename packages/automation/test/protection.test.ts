import { apply, defineWarehouse, plan, runJobs } from '@red/automation';
import { defineTable } from '@red/core';
import { defineErasure, erase } from '@red/gdpr';
import { applyTable, correct, historise, read, storedTables } from '@red/historisation';
import { findRuns, runLog } from '@red/registry';
import { applyMarts, defineMart, grant, martInventory, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { onEveryAdapter, onServer } from '../../../test/support/adapters.js';

const text = (settings) => ({ type: 'text', ...settings });
const customer = defineTable({ name: 'customer', key: ['id'], columns: { id: 'text' } });
const saleWith = (columns, settings = {}) =>
  defineTable({
    name: 'sale',
    key: ['id'],
    columns: { id: 'text', buyer: 'text', address: 'text', margin: 'text', note: 'text', ...columns },
    ...settings,
  });
const protection = {
  buyer: text({ references: 'customer' }),
  address: text({ personal: true }),
  margin: text({ sensitive: true }),
  note: text({ hidden: true }),
};
const strict = saleWith(protection, { rowsBy: ['buyer'] });
const lax = saleWith({});
const open = saleWith({ ...protection, margin: text({ sensitive: false }) }, { rowsBy: ['buyer'] });
const row = { id: 'S1', buyer: 'C1', address: 'Elm', margin: '5', note: 'n' };
const masked = { id: 'S1', buyer: 'C1', address: null, margin: null, note: null };

async function shop(openDatabase) {
  const db = await openDatabase();
  await historise(db, customer, [{ id: 'C1' }]);
  await historise(db, strict, [row]);
  await grant(db, { role: 'clerk', table: strict, rows: { buyer: ['C1'] } });
  return db;
}
const stored = async (db) => (await storedTables(db)).find(({ name }) => name === 'sale');
const seen = async (db) => (await readAs(db, 'clerk', await stored(db)))[0];
const warnings = async (db, run) => (await runLog(db, { run })).filter(({ level }) => level === 'warning');
async function weakenings(db) {
  const runs = await findRuns(db, { kind: 'protection change' });
  return Promise.all(runs.map(async ({ id }) => (await warnings(db, id))[0].message));
}

onEveryAdapter('the protection of a table', (openDatabase) => {
  test('outlasts every use of a definition that lacks it, and the strict one still loads', async () => {
    const db = await shop(openDatabase);
    const { id } = await historise(db, lax, [row]);
    await historise(db, open, [row]);
    await correct(db, lax, { row, from: '2026-01-01', to: '2026-02-01', reason: 'late' });
    await applyTable(db, lax);
    const { notes } = await apply(db, defineWarehouse({ tables: [customer, lax] }));
    await runJobs(db, defineWarehouse({ tables: [customer, open] }));
    await historise(db, strict, [row]);

    expect(await warnings(db, id)).toMatchObject([{ code: 'PROTECTION_KEPT' }]);
    expect(notes).toEqual([expect.stringContaining('keeps "personal" on column "address"')]);
    expect([(await stored(db)).version, await weakenings(db)]).toEqual([1, []]);
    expect(await seen(db)).toEqual(masked);
    await erase(db, customer, { id: 'C1' });
    expect(await read(db, lax)).toEqual([{ ...row, buyer: null, address: null }]);
  });

  test('follows a rename, and covers new columns that would show protected values', async () => {
    const db = await shop(openDatabase);
    await historise(db, strict, [{ ...row, phone: '555' }], { unknownColumns: 'add' });
    const changed = defineTable({
      name: 'sale',
      key: ['id'],
      columns: {
        id: 'text',
        client: text({ renamedFrom: 'buyer' }),
        street: text({ renamedFrom: 'address' }),
        margin: 'text',
        note: 'text',
        phone: 'text',
      },
      computed: {
        loud: { type: 'text', sql: 'upper(street)', sensitive: false },
        whole: { type: 'text', sql: 'v::text', sensitive: false },
        code: { type: 'text', sql: 'lower(v.id)', sensitive: false },
      },
      rowsBy: ['client'],
    });
    await historise(db, changed, [{ ...row, phone: '555' }]);

    const { columns, computed } = await stored(db);
    expect(columns.filter((each) => each.personal).map(({ name }) => name)).toEqual(['street', 'phone']);
    expect(computed.map((each) => each.sensitive)).toEqual([true, true, false]);
    await erase(db, customer, { id: 'C1' });
    expect(await read(db, changed)).toMatchObject([{ client: null, street: null, phone: null }]);
  });

  test('passes to a table that is made anew', async () => {
    const db = await openDatabase();
    await applyTable(db, strict);
    await historise(db, saleWith({}, { key: ['id', 'buyer'] }), [row]);
    await grant(db, { role: 'clerk', table: 'sale' });
    expect(await seen(db)).toMatchObject({ address: null, margin: null });
    expect((await stored(db)).references).toEqual(strict.references);
  });

  test('goes when that is declared and applied, which plan explains and the log records', async () => {
    const db = await shop(openDatabase);
    const warehouse = defineWarehouse({ tables: [customer, open] });
    const { changes } = await plan(db, warehouse);
    expect(changes.filter(({ kind }) => kind === 'protection').map(({ summary }) => summary)).toEqual([
      'Take from table "sale" "sensitive" on column "margin". Role "clerk" will see "margin" in rows with buyer in (C1)',
    ]);
    expect([await seen(db), await weakenings(db)]).toEqual([masked, []]);

    await apply(db, warehouse, { user: 'dpo' });
    expect(await seen(db)).toEqual({ ...masked, margin: '5' });
    expect(await weakenings(db)).toEqual(['"sale" has lost "sensitive" on column "margin".']);
    expect(await findRuns(db, { kind: 'protection change', user: 'dpo' })).toHaveLength(1);
  });

  test('keeps a reference until it is turned off or pointed elsewhere by applyTable', async () => {
    const db = await shop(openDatabase);
    const elsewhere = saleWith({ ...protection, buyer: text({ references: 'supplier' }) });
    await expect(historise(db, elsewhere, [row])).rejects.toMatchObject({ code: 'PROTECTION_WEAKENED' });
    await applyTable(db, elsewhere);
    await applyTable(db, saleWith({ ...protection, buyer: text({ references: false }) }));
    expect((await stored(db)).references).toEqual([]);
    expect(await weakenings(db)).toEqual([
      '"sale" has lost the reference "buyer" to table "supplier".',
      '"sale" has lost the reference "buyer" to table "customer".',
    ]);
  });

  test('makes a key public only when that is applied, and lets scripts that lack the setting load', async () => {
    const db = await shop(openDatabase);
    const keyed = (keyIsPublic) => saleWith(protection, { rowsBy: ['buyer'], keyIsPublic });
    const steps = [
      () => historise(db, keyed(true), [row]),
      () => applyTable(db, keyed(true)),
      () => historise(db, strict, [row]),
      () => historise(db, keyed(false), [row]),
    ];
    const states = [];
    for (const step of steps) states.push(await step().then(async () => (await stored(db)).keyIsPublic));
    expect(states).toEqual([undefined, true, true, undefined]);
    expect(await weakenings(db)).toEqual(['"sale" has lost the secrecy of its keys.']);
  });

  test("keeps an erasure rule against a job's definition, and logs its end by hand", async () => {
    const db = await shop(openDatabase);
    const tables = [customer, strict];
    await apply(db, defineWarehouse({ tables, erasure: [{ table: strict, action: 'delete' }] }));
    await runJobs(db, defineWarehouse({ tables }));
    expect((await erase(db, customer, { id: 'C1' }, { preview: true })).tables.sale.deleted).toBe(1);
    await defineErasure(db, strict, { action: 'detach' });
    expect(await weakenings(db)).toEqual(['"sale" has lost the erasure action "delete".']);
  });
});

onServer('the protection of a mart', (openDatabase) => {
  const mart = (settings) =>
    defineMart({
      name: 'streets',
      sql: ({ psb }) => `select c.bsk, address from ${psb}.sale s join ${psb}.customer c on c.id = s.buyer`,
      ...settings,
    });

  test('stays where it is left out, or where a job brings the definition', async () => {
    const db = await shop(openDatabase);
    const subject = { table: customer, bsk: 'bsk' };
    await applyMarts(db, [mart({ columns: { address: { personal: true } }, subject })]);
    await grant(db, { role: 'clerk', mart: 'streets' });
    const opened = mart({ columns: { address: { personal: false, sensitive: false } }, subject: false });
    const warehouse = defineWarehouse({ tables: [customer, strict], marts: [opened] });

    expect(await applyMarts(db, [mart({})])).toEqual([]);
    await runJobs(db, warehouse);
    expect(await readAs(db, 'clerk', opened)).toEqual([{ bsk: null, address: null }]);
    expect(await db.transaction(martInventory)).toMatchObject([
      { personal: ['address'], subject: { bsk: 'bsk' } },
    ]);

    const { changes } = await apply(db, warehouse);
    expect(changes.find(({ kind }) => kind === 'protection').summary).toMatch(
      /the subject "bsk".*Role "clerk" will see "address" in all rows/,
    );
    expect(await readAs(db, 'clerk', opened)).toEqual([{ bsk: null, address: 'Elm' }]);
    expect(await weakenings(db)).toHaveLength(1);
  });
});
