import { activity, stampUser, trackTable, undoBatch, withBatch } from '@red/audit';
import { apply, copyWarehouse, defineWarehouse, plan } from '@red/automation';
import { defineTable, identifier, sql, transact, within } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { applyRetention, erase, restrict, setRetention } from '@red/gdpr';
import {
  applyTable,
  correct,
  dropColumn,
  dropTable,
  editsOf,
  exportTable,
  historise,
  knownNow,
  put,
  read,
  remove,
  replayRejects,
  reverse,
  update,
  verify,
  versions,
} from '@red/historisation';
import { codeCategory } from '@red/registry';
import { actAs, applyMarts, defineMart, grant, readAs, revoke } from '@red/security-views';
import { keyDomain } from '@red/surrogate-keys';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asSuperuser, scratchFile, uniquePrefix } from '../../../test/support/adapters.js';
import { connectAs, createRole } from '../../../test/support/roles.js';
import { tinySizes, withSizes } from '../../../test/support/sizes.js';
import { play } from '../../historisation/test/model/play.js';
import { scenario } from '../../historisation/test/model/scenarios.js';
import { effort, seed, shapes, stage } from '../../historisation/test/model/stage.js';
import { headlines } from './support/shop.js';

const personDefinition = {
  name: 'person',
  key: ['id'],
  columns: {
    id: 'text',
    tenant: 'text',
    name: { type: 'text', personal: true },
    land: { type: 'text', codes: 'land', optional: true },
  },
  rowsBy: ['tenant'],
  stagingDays: 0,
};
const person = defineTable(personDefinition);
const sale = defineTable({
  name: 'sale',
  key: ['id'],
  columns: { id: 'text', buyer: { type: 'text', references: 'person' }, total: 'integer' },
});
const phone = defineTable({
  name: 'phone',
  key: ['no'],
  columns: { no: { type: 'text', personal: true }, owner: { type: 'text', references: 'person' } },
});
const [ann, bo] = [
  { id: 'P1', tenant: 'T1', name: 'Ann' },
  { id: 'P2', tenant: 'T2', name: 'Bo' },
];

const define = (settings) =>
  defineWarehouse({
    tables: [person, sale, phone],
    codes: [{ name: 'land', codes: ['AT'] }],
    grants: [
      { role: 'member', table: person, rows: { tenant: { attribute: 'tenant' } }, mask: { name: 'hash' } },
    ],
    ...settings,
  });

async function deploy(open, prepare = async (_owner, _role) => {}) {
  const owner = await open();
  const role = await createRole(owner);
  await prepare(owner, role);
  const { notes } = await apply(owner, define({ applications: [role] }));
  return { owner, role, notes, db: await connectAs(owner, role, {}) };
}

const refusalOf = (promise) =>
  promise.then(
    () => 'allowed',
    ({ code, details }) => `${code} ${details.privilege ?? ''}`.trim(),
  );

asSuperuser.onServer('an application that owns nothing', (open) => {
  test('loads and edits a table with checks, also in its own transaction', async () => {
    const checks = {
      one_name: { unique: 'name' },
      few: { count: true, max: 1 },
      named: { sql: 'select from rows_changed where name is null' },
    };
    const table = defineTable({ ...personDefinition, checks });
    const owner = await open();
    const role = await createRole(owner);
    await apply(owner, define({ applications: [role], tables: [table], grants: [] }));
    const db = await connectAs(owner, role, {});

    const twins = [3, 4].map((number) => ({ id: `P${number}`, tenant: 'T1', name: 'Twin' }));
    const run = await transact(db, (tx) =>
      historise(within(db, tx), table, [ann, bo, ...twins], { force: true }),
    );
    expect(run.counts).toMatchObject({ added: 2, rejected: 2 });
    expect(await refusalOf(put(db, table, { ...bo, name: 'Ann' }))).toBe('CHECK_FAILED');
  });

  test('exports what a user sees, also in its own transaction', async () => {
    const { db } = await deploy(open);
    await historise(db, person, [ann, bo]);
    const path = scratchFile('person.csv', '');
    const reader = { roles: ['member'], attributes: { tenant: 'T1' } };
    const { rows, token } = await transact(db, (tx) =>
      exportTable(within(db, tx), person, path, { reader, history: true }),
    );
    await historise(db, person, [
      { ...ann, name: 'Anna' },
      { ...bo, name: 'Bob' },
    ]);
    expect([rows, (await exportTable(db, person, path, { reader, since: token })).rows]).toEqual([1, 1]);
  });

  test('edits, loads, reverses, reads as a user, writes batches, resolves keys and translates codes', async () => {
    const orders = identifier('public', uniquePrefix());
    const { owner, role, db, notes } = await deploy(open, async (owner, role) => {
      await keyDomain(owner, { name: 'product' });
      await owner.transaction((tx) =>
        tx.script(
          sql`create table ${orders} (id integer primary key); grant all on ${orders} to ${identifier(role)}`,
        ),
      );
      await trackTable(owner, orders.texts[0]);
    });
    expect([notes, (await plan(owner, define({ applications: [role] }))).changes]).toEqual([[], []]);

    await put(db, person, { ...ann, land: 'AT' }, { from: '2020-01-01', user: 'hr' });
    const renamed = await update(db, person, ann, { set: { name: 'Anna' }, from: '2020-02-01' });
    await reverse(db, renamed.id);
    await remove(db, person, ann, { from: '2090-01-01', ifUnchangedSince: await knownNow(db) });
    await historise(db, person, [bo], { mode: 'delta', businessDate: '2020-01-01' });
    await correct(db, person, { row: bo, from: '2019-01-01', to: '2020-01-01', reason: 'earlier' });

    const saleOf = (id, total = 1) => ({ id, buyer: 'P1', total });
    const options = (businessDate) => ({ businessDate, dataset: 'shop', force: true });
    await historise(db, sale, [saleOf('S1'), saleOf('S2')], options('2020-01-01'));
    // The first key comes again in a later batch, so what was written for it is taken back.
    const twice = [saleOf('S1', 2), saleOf('S2', 'x'), saleOf('S3'), saleOf('S4'), saleOf('S1', 2)];
    twice.unshift({ id: 'S5', buyer: 'P2', total: 1 });
    twice.push(saleOf('S5'));
    const second = await withSizes({ batch: 1, recordsPerTurn: 1, writeBatch: 1 }, () =>
      historise(db, sale, twice, options('2020-01-02')),
    );
    const fix = (fields) => (fields.id === 'S2' ? { ...fields, total: 3 } : 'discard');
    await replayRejects(db, sale, { run: second.id, fix });
    expect(await db.query(sql`select distinct buyer from ${db.name('psa', 'sale_ht')}`)).toEqual([
      { buyer: 'P1' },
    ]);
    const held = historise(db, sale, [saleOf('S9', 'x')], { businessDate: '2020-01-03', expectedRows: 2 });
    await expect(held).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
    expect((await read(db, sale)).map(({ total }) => total)).toEqual([2, 3, 1, 1]);

    const reader = { roles: ['member'], attributes: { tenant: 'T1' } };
    const seen = [{ id: 'P1', name: expect.stringMatching(/^[0-9a-f]{64}$/) }];
    expect(await readAs(db, reader, person)).toMatchObject(seen);
    const inSql = await db.transaction(async (tx) => {
      await actAs(within(db, tx), reader);
      return tx.query(sql`select id, name from ${db.name('psv', 'person')}`);
    });
    expect(inSql).toEqual(seen);

    const batch = await withBatch(db, { dataset: 'shop' }, (tx) =>
      tx.query(sql`insert into ${orders} values (1)`),
    );
    expect(Object.values(batch.counts)).toEqual([{ inserted: 1, updated: 0, deleted: 0 }]);
    expect(await refusalOf(undoBatch(db, batch.id))).toMatch(/^PERMISSION_DENIED/);
    await transact(db, async (tx) => {
      await stampUser(tx, 'ann');
      await tx.query(sql`insert into ${orders} values (2)`);
      await put(within(db, tx), phone, { no: '1', owner: 'P1' });
    });
    const { entries } = await activity(db, { user: 'ann', tables: [withLiterals(orders), editsOf(phone)] });
    expect(entries.map(({ key }) => key)).toEqual([{ no: '1' }, { id: 2 }]);
    expect(await (await keyDomain(db, { name: 'product' })).resolve('tea')).toBe(1);
    const unmatched = await historise(db, person, [{ ...bo, land: '??' }], { mode: 'delta', force: true });
    expect(unmatched.counts.rejected).toBe(1);
    expect((await (await codeCategory(db, { name: 'land' })).translator()).translate('AT')).toBe('AT');
    expect((await verify(db)).problems).toEqual([]);
    await owner.query(sql`drop table ${orders}`);
  });

  test('makes random loads, edits, corrections and reversals as the model has them', async () => {
    const owner = await open();
    const role = await createRole(owner);
    const cases = shapes
      .filter(({ edited }) => edited)
      .flatMap((shape) =>
        fc.sample(fc.tuple(fc.constant(shape), scenario(shape, 18), tinySizes), { seed, numRuns: effort }),
      );
    const tables = cases.map(([shape], index) => stage(owner, shape, `t${index}`).table);
    await apply(owner, defineWarehouse({ tables, applications: [role] }));
    const db = await connectAs(owner, role);
    for (const [index, [shape, steps, sizes]] of cases.entries()) {
      const unpurged = steps.map((step) => ({ ...step, purge: false }));
      await withSizes(sizes, () => play(db, shape, `t${index}`, unpurged));
    }
    expect((await verify(db)).problems).toEqual([]);
  });

  test('keeps erased people out and restricted ones hidden', async () => {
    const { owner, db } = await deploy(open);
    await historise(db, person, [ann, bo]);
    await erase(owner, person, { id: 'P1' });
    await restrict(owner, person, { id: 'P2' });
    await grant(owner, { role: 'member', table: sale });

    expect((await historise(db, person, [ann, bo])).counts.suppressed).toBe(1);
    await historise(db, sale, [{ id: 'S1', buyer: 'P1', total: 1 }], { mode: 'delta' });
    await historise(db, phone, [{ no: '555', owner: 'P1' }], { mode: 'delta' });
    expect(await read(db, phone)).toEqual([{ no: expect.not.stringContaining('555'), owner: null }]);
    await put(db, sale, { id: 'S2', buyer: 'P2', total: 2 });
    await put(db, sale, { id: 'S3', buyer: null, total: 3 });
    expect(await refusalOf(put(db, person, ann))).toBe('EDIT_INEFFECTIVE');
    for (const change of [
      sql`delete from ${db.name('psa', 'sale_ht')}`,
      sql`delete from ${db.name('adm', 'restricted_key')}`,
      sql`update ${db.name('adm', 'table_policy')} set has_erased = false`,
      sql`update ${db.name('adm', 'erased_key')} set tenure = null`,
    ])
      expect(await refusalOf(db.query(change))).toMatch(/^PERMISSION_DENIED/);
    expect((await readAs(db, 'member', sale)).map(({ id }) => id)).toEqual(['S1', 'S3']);
  });

  test('can neither delete nor rewrite history, by a call or in SQL, and is told which privilege it lacks', async () => {
    const { owner, role, db } = await deploy(open);
    const first = await put(db, person, ann, { from: '2020-01-01' });
    await reverse(db, (await update(db, person, ann, { set: { name: 'Anna' }, from: '2020-02-01' })).id);
    await historise(db, person, [{ ...bo, land: '??' }], { mode: 'delta', force: true });
    await setRetention(owner, { table: person, historyDays: 0 });
    const stored = () => versions(owner, person, ann, { knownAt: 'ever' });
    const before = await stored();

    const wider = defineTable({ ...personDefinition, columns: { ...personDefinition.columns, fax: 'text' } });
    const calls = {
      erase: () => erase(db, person, ann),
      restrict: () => restrict(db, person, ann),
      purge: () => reverse(db, first.id, { purge: true }),
      retention: () => applyRetention(db),
      dropColumn: () => dropColumn(db, person, 'name'),
      dropTable: () => dropTable(db, sale),
      applyTable: () => applyTable(db, wider),
      'a changed table': () => put(db, wider, { ...ann, fax: '1' }),
      grant: () => grant(db, { role: 'other', table: person }),
      revoke: () => revoke(db, { role: 'member', table: person }),
      mart: () => applyMarts(db, [defineMart({ name: 'one', sql: 'select 1 as one' })]),
      'a new key domain': () => keyDomain(db, { name: 'new' }),
      apply: () => apply(db, define({ loaders: [role] })),
      'in a transaction': () => transact(db, (tx) => erase(within(db, tx), person, ann)),
    };
    const refusals = {};
    for (const [name, call] of Object.entries(calls)) refusals[name] = await call().catch((error) => error);
    for (const [name, error] of Object.entries(refusals))
      expect([name, error.code, error.message]).toEqual([
        name,
        'PERMISSION_DENIED',
        expect.stringMatching(/needs (ownership|the privilege [A-Z]+)|the privilege to [A-Z]+/),
      ]);

    const inSql = (text) =>
      refusalOf(
        db.transaction((tx) =>
          tx.query(raw(text.replace(/\b(psa|adm)\./g, (layer) => `${db.schema(layer.slice(0, 3))}.`))),
        ),
      );
    const statements = {
      "update psa.person set name = 'X'": 'UPDATE',
      'update psa.person set bdate_to = bdate_from': 'UPDATE',
      'update psa.person_st set stated_kind = stated_kind': 'UPDATE',
      'truncate psa.person': 'TRUNCATE',
      'delete from psa.person_ctl': 'DELETE',
      "update psa.person_ctl set author = 'X'": 'UPDATE',
      'delete from adm.run': 'DELETE',
      "update adm.run set user_name = 'X'": 'UPDATE',
      'delete from adm.run_log': 'DELETE',
      'delete from adm.erased_key': 'DELETE',
      'table adm.mask_secret': 'SELECT',
      'alter table psa.person disable trigger user': 'ownership',
      'delete from psa.person': '',
      'delete from psa.person_st': '',
      'delete from psa.person_err': '',
      "update psa.person set tdate_to = '9999-12-31', closed_run = null where closed_run is not null": '',
      "update psa.person set tdate_to = '2000-01-01', closed_run = 0 where closed_run is null": '',
      "insert into psa.person (bsk, tdate_from, bdate_from, bdate_to, opened_run, stated_run, bdomain) values (1, '2000-01-01', '2000-01-01', '2001-01-01', 1, 1, '')":
        '',
      'update psa.person_ctl set reversed_by = null': '',
      "update adm.run set status = 'failed'": '',
      "update adm.run_group set file_name = 'X'": '',
    };
    for (const [text, privilege] of Object.entries(statements))
      expect([text, await inSql(text)]).toEqual([text, `PERMISSION_DENIED ${privilege}`.trim()]);
    const [{ key_map }] = await db.query(
      sql`select key_map from ${db.name('adm', 'key_domain')} where name = 'table:person'`,
    );
    expect(await inSql(`delete from adm.${key_map}`)).toBe('PERMISSION_DENIED');
    expect(await stored()).toEqual(before);

    const copy = await open();
    await copyWarehouse(owner, copy);
    const inCopy = (await connectAs(copy, role)).query(sql`delete from ${copy.name('psa', 'person')}`);
    expect(await refusalOf(inCopy)).toBe('PERMISSION_DENIED');
    await erase(owner, person, ann);
    expect(await stored()).toEqual([]);
  });

  test('can become a loader and back, loses its privileges with its entry, and is named if it has others', async () => {
    const { owner, role, db } = await deploy(open);
    const purge = async () => refusalOf(reverse(db, (await put(db, person, ann)).id, { purge: true }));
    expect(headlines(await apply(owner, define({ loaders: [role] })))).toEqual([
      `remove application ${role}`,
      'remove application guards',
      `create loader ${role}`,
      'change definition warehouse',
    ]);
    expect(await purge()).toBe('allowed');
    await apply(owner, define({ applications: [role] }));
    expect(await purge()).toMatch(/^PERMISSION_DENIED/);

    await owner.query(sql`grant update on ${owner.name('psa', 'sale')} to ${identifier(role)}`);
    expect((await apply(owner, define({ applications: [role] }))).notes).toEqual([
      expect.stringContaining('can rewrite history'),
    ]);
    await apply(owner, define({}));
    expect(await refusalOf(read(db, person))).toBe('PERMISSION_DENIED USAGE');
  });
});

test('an application is no loader, and has no distributed table', () => {
  expect(() => define({ applications: ['web'], loaders: ['web'] })).toThrow('cannot be an application too');
  const tables = [defineTable({ ...personDefinition, distributed: true })];
  expect(() => defineWarehouse({ tables, applications: ['web'] })).toThrow('is distributed');
});
