import { connect, inMemory, sql, transact } from '@red/core';
import { applyTable, dropColumn, dropTable, historise, reverse } from '@red/historisation';
import { getRun } from '@red/registry';
import {
  applyMarts,
  defineMart,
  dropMart,
  eraseFromMarts,
  grant,
  listGrants,
  martInventory,
  martStatus,
  readAs,
  refreshMarts,
  setRestriction,
} from '@red/security-views';
import { expect, test, vi } from 'vitest';
import { onServer, onSqlAdapters } from '../../../test/support/adapters.js';
import { customer, customerWith, ids, loadCustomers, north, south } from './support/customers.js';
import { denied, openSite } from './support/site.js';

const open = { sensitive: false };
const contactsDefinition = {
  name: 'contacts',
  sql: ({ psb }) => `select bsk, id, region, balance, phone from ${psb}.customer;`,
  columns: { id: open, region: open, phone: { personal: true } },
  key: ['id'],
  rowsBy: ['region'],
  subject: { table: customer, bsk: 'bsk' },
  materialised: true,
};
const contacts = defineMart(contactsDefinition);
const regions = defineMart({
  name: 'regions',
  sql: ({ apb }) => `select region, sum(balance) as total from ${apb}.contacts group by 1 -- by region`,
  columns: { region: open },
});
const totals = defineMart({
  name: 'a_total',
  sql: ({ apb }) => `select sum(total) as total from ${apb}.regions`,
  columns: { total: open },
  materialised: true,
});

const stored = (db, name) => db.query(sql`select * from ${db.name('apb', name)} order by 1`);
const staleness = async (db) =>
  Object.fromEntries((await martStatus(db)).map((m) => [m.name, m.staleBecause]));
const refreshed = async (db, options) => (await refreshMarts(db, options)).map(({ mart }) => mart);

async function build(db) {
  const load = await loadCustomers(db);
  await applyMarts(db, [totals, regions, contacts]);
  return { load, refreshes: await refreshMarts(db) };
}

test('marts say that they need a database', async () => {
  await expect(applyMarts(inMemory(), [contacts])).rejects.toMatchObject({ code: 'NEEDS_DATABASE' });
});

onSqlAdapters('marts', (openDb) => {
  test('are built and refreshed in dependency order, as runs that depend on what they read', async () => {
    const db = await openDb();
    const { load, refreshes } = await build(db);
    expect(refreshes).toMatchObject([
      { mart: 'contacts', rows: 3 },
      { mart: 'a_total', rows: 1 },
    ]);
    expect((await getRun(db, refreshes[0].id)).dependsOn).toEqual([load.group]);
    expect((await getRun(db, refreshes[1].id)).dependsOn).toEqual([refreshes[0].group]);
    expect(await stored(db, 'a_total')).toEqual([{ total: '60.50' }]);
    expect([await applyMarts(db, [contacts, regions, totals]), await refreshed(db)]).toEqual([[], []]);
    expect(await refreshed(db, { marts: [regions], force: true })).toEqual(['contacts']);
  });

  test('are stale after a load, a reversal and midnight, and are emptied by a purge', async () => {
    const db = await openDb();
    await build(db);
    const load = await historise(db, customer, [{ ...north, balance: '0' }], { mode: 'delta' });
    const lagging = { regions: ['mart contacts'], a_total: ['mart contacts'] };
    expect(await staleness(db)).toEqual({ contacts: ['table customer'], ...lagging });
    await refreshMarts(db);

    await reverse(db, load.id, { cascade: true });
    expect(await staleness(db)).toMatchObject({ contacts: ['refresh reversed', 'table customer'] });
    expect(await stored(db, 'a_total')).toEqual([{ total: '50' }]);
    await refreshMarts(db);
    expect(await stored(db, 'a_total')).toEqual([{ total: '60.50' }]);

    const tomorrow = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 86_400_000);
    const afterMidnight = await staleness(db).finally(() => tomorrow.mockRestore());
    expect(afterMidnight).toEqual({ contacts: ['today in customer'], ...lagging });

    const wrong = await historise(db, customer, [{ ...south, id: 'C9' }], { mode: 'delta' });
    await refreshMarts(db);
    await reverse(db, wrong.id, { cascade: true, purge: true });
    expect([await stored(db, 'contacts'), await stored(db, 'a_total')]).toEqual([[], []]);
  });

  test('have rights of their own, with unclassified columns hidden and restricted subjects left out', async () => {
    const db = await openDb();
    await build(db);
    await grant(db, { role: 'r', table: customer });
    expect(await readAs(db, 'r', contacts)).toEqual([]);
    await grant(db, {
      role: 'm',
      mart: contacts,
      rows: { region: ['North', 'South'] },
      mask: { phone: 'partial' },
    });
    expect(await readAs(db, 'm', customer)).toEqual([]);
    expect(
      await readAs(db, 'm', contacts, { orderBy: { column: 'id', descending: true }, limit: 1 }),
    ).toEqual([{ bsk: null, id: 'C2', region: 'South', balance: null, phone: '****2222' }]);
    await transact(db, (tx) => setRestriction(tx, [{ table: 'customer', bsk: 2 }], true));
    expect(ids(await readAs(db, 'm', contacts))).toEqual(['C1']);
  });

  test('follow changes of their table, and block only those that would break them', async () => {
    const db = await openDb();
    await build(db);
    await dropColumn(db, 'customer', 'code');
    await applyTable(db, customerWith({ code: undefined, score: { type: 'integer', optional: true } }));
    const scores = defineMart({
      name: 'scores',
      sql: ({ psb }) => `select score from ${psb}.customer`,
      columns: { score: open },
      materialised: true,
    });
    await applyMarts(db, [scores]);
    await grant(db, { role: 'r', mart: scores });
    const widened = { code: undefined, score: 'numeric' };
    await historise(db, customerWith(widened), [
      { id: 'C1', region: null, balance: 1, phone: null, score: '1.5' },
    ]);
    await refreshMarts(db);
    expect(await readAs(db, 'r', scores)).toEqual([{ score: '1.5' }]);

    const blocked = { code: 'CHANGE_BLOCKED', message: expect.stringContaining('contacts') };
    const telephone = { type: 'text', personal: true, renamedFrom: 'phone' };
    const renamed = (more) =>
      customerWith({ ...widened, phone: undefined, telephone: { ...telephone, ...more } });
    await expect(applyTable(db, renamed())).rejects.toMatchObject(blocked);
    await expect(dropColumn(db, 'customer', 'balance')).rejects.toMatchObject(blocked);
    await expect(dropTable(db, 'customer', { cascade: true })).rejects.toMatchObject(blocked);
    await applyTable(db, renamed({ exposeAs: 'phone' }));
    expect(await refreshed(db)).toEqual(['contacts', 'scores', 'a_total']);
  });

  test('change together, keep their grants, and are dropped from the top', async () => {
    const db = await openDb();
    await build(db);
    await grant(db, { role: 'r', mart: regions, reveal: ['total'] });
    const slim = defineMart({
      ...contactsDefinition,
      sql: ({ psb }) => `select bsk, id, region, balance * 2 as credit, phone from ${psb}.customer`,
      materialised: false,
    });
    await expect(applyMarts(db, [slim])).rejects.toMatchObject({ code: 'CHANGE_BLOCKED' });
    const adapted = defineMart({
      name: 'regions',
      sql: ({ apb }) => `select sum(credit) as total from ${apb}.contacts`,
    });
    expect(await applyMarts(db, [adapted, slim])).toEqual(['contacts', 'regions']);
    expect(await readAs(db, 'r', adapted)).toEqual([{ total: '121.00' }]);
    expect(await refreshed(db)).toEqual(['a_total']);

    await expect(dropMart(db, regions)).rejects.toMatchObject({ code: 'CHANGE_BLOCKED' });
    for (const mart of [totals, regions, 'contacts']) await dropMart(db, mart);
    expect([await martStatus(db), await listGrants(db)]).toEqual([[], []]);
  });

  test('that are wrong, or silent about personal data, are refused', async () => {
    const db = await openDb();
    await build(db);
    const refusals = [
      [{ sql: 'select * from nowhere' }, 'nowhere'],
      [{ sql: 'select 1 as a', rowsBy: ['b'] }, 'no column "b"'],
      [{ sql: 'select array[1] as a' }, 'cast it'],
      [{ sql: 'select 1 as a', columns: { a: { personal: true } } }, 'needs subject'],
      [{ sql: ({ psb }) => `select upper(phone) as a from ${psb}.customer` }, 'personal column "phone"'],
      [{ sql: "select 'C1' as id", subject: { table: customer, bsk: 'id' } }, 'bigint'],
      [{ name: 'contacts', sql: ({ apb }) => `select * from ${apb}.a_total` }, 'read itself'],
    ];
    for (const [definition, problem] of refusals) {
      await expect(applyMarts(db, [defineMart({ name: 'm', ...definition })])).rejects.toMatchObject({
        code: 'INVALID_DEFINITION',
        message: expect.stringContaining(problem),
      });
    }
    expect(await staleness(db)).toEqual({ contacts: [], regions: [], a_total: [] });
  });

  test('lose an erased subject’s rows, and totals over them are computed again', async () => {
    const db = await openDb();
    await build(db);
    await transact(db, async (tx) => {
      expect(await eraseFromMarts(tx, [{ table: 'other', bsk: 2 }])).toEqual([]);
      expect(await eraseFromMarts(tx, [{ table: 'customer', bsk: 2 }])).toEqual([
        { mart: 'contacts', relation: db.name('apb', 'contacts'), removed: 1, recomputed: true },
        { mart: 'a_total', relation: db.name('apb', 'a_total'), removed: 0, recomputed: true },
      ]);
      expect(await martInventory(tx)).toMatchObject([
        { name: 'contacts', personal: ['phone'], subject: { table: 'customer', bsk: 'bsk' } },
        { name: 'regions', materialised: false, personal: [], subject: undefined },
        { name: 'a_total', tables: ['customer'] },
      ]);
    });
    expect([ids(await stored(db, 'contacts')), await stored(db, 'a_total')]).toEqual([
      ['C1', 'C3'],
      [{ total: '40.50' }],
    ]);
  });
});

onServer('marts on a server', (openDb) => {
  test('with a collation in a column do not keep their table from changing, nor does a computed column', async () => {
    const db = await openDb();
    const computed = { label: { type: 'text', sql: 'id collate "C"', sensitive: false } };
    const labels = defineMart({
      name: 'labels',
      sql: ({ psb }) => `select label from ${psb}.customer`,
      columns: { label: open },
      subject: false,
    });
    await loadCustomers(db, customerWith({}, { computed }), [north]);
    await applyMarts(db, [labels]);
    await grant(db, { role: 'clerk', table: 'customer' });
    await grant(db, { role: 'clerk', mart: labels });

    await applyTable(db, customerWith({ note: 'text' }, { computed }));
    expect(await readAs(db, 'clerk', labels)).toEqual([{ label: 'C1' }]);
  });

  test('over an application’s table are read through APV, also while a refresh is under way', async () => {
    const { db, role, owner, admin, prefix } = await openSite();
    const reader = await role('reader');
    await owner.query(`create schema ${prefix}_app; create table ${prefix}_app.sale as select 1 as amount`);
    const gate = `pg_advisory_xact_lock_shared(hashtext('${prefix}'))::text as gate`;
    const sales = defineMart({
      name: 'sales',
      sql: `select amount, ${gate} from ${prefix}_app.sale`,
      materialised: true,
    });
    await applyMarts(db, [sales]);
    await refreshMarts(db);
    await grant(db, { role: reader.name, mart: 'sales', reveal: ['amount'] });
    expect(await martStatus(db)).toMatchObject([{ stale: false, unwatched: [`${prefix}_app.sale`] }]);
    await expect(reader.query(`table ${prefix}_apb.sales`)).rejects.toMatchObject(denied);

    await admin.unsafe(
      `update ${prefix}_app.sale set amount = 2; select pg_advisory_lock(hashtext('${prefix}'))`,
    );
    const refresh = refreshMarts(db);
    const waiting = `select from pg_stat_activity where usename = '${owner.name}' and wait_event = 'advisory'`;
    await expect.poll(async () => (await admin.unsafe(waiting)).length, { timeout: 30_000 }).toBe(1);
    expect(await reader.query('table sales')).toEqual([{ amount: 1, gate: null }]);
    await admin.unsafe('select pg_advisory_unlock_all()');
    await refresh;
    expect(await reader.query('table sales')).toEqual([{ amount: 2, gate: null }]);
  });

  test('do not keep a loader that knows nothing of them from reversing', async () => {
    const { db, owner, prefix } = await openSite();
    const { load } = await build(db);
    await reverse(await connect(owner.client, { prefix }), load.id, { cascade: true });
    expect((await martStatus(db)).map(({ stale }) => stale)).toEqual([true, true, true]);
  });
});
