import { createHash } from 'node:crypto';
import { connect, sql, transact } from '@red/core';
import { applyTable, historise } from '@red/historisation';
import {
  applyMarts,
  checkSecurity,
  defineMart,
  explainAccess,
  grant,
  readAs,
  refreshMarts,
  revoke,
  securitySql,
  setRestriction,
} from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onServer } from '../../../test/support/adapters.js';
import { customer, customerWith, ids, loadCustomers, north, south } from './support/customers.js';
import { removeOffset } from './support/remove-offset.js';
import { denied, openSite } from './support/site.js';

/**
 * A reader of the North. Each test of a protection also takes it away, to show that the same query then gets through.
 * On Citus it does not: hidden rows never enter the reader's session there.
 */
async function openNorth(terms = {}, table = customer) {
  const site = await openSite();
  const reader = await site.role('north');
  await loadCustomers(site.db, table);
  await grant(site.db, { role: reader.name, table, rows: { region: ['North'] }, ...terms });
  return { ...site, reader };
}

const removeBarrier = ({ db }) => removeOffset(db, 'customer');

const spy = `create function pg_temp.spy(value text) returns boolean language plpgsql cost 0.0001
             as 'begin raise notice ''%'', value; return true; end'`;

onServer('a reader who sends any SQL', () => {
  test('gets no hidden row out of a failing cast, also after the views were regenerated', async () => {
    const site = await openNorth();
    // Grants on two different columns make the view's own condition dearer than the reader's.
    const table = customerWith({ added: { type: 'text', optional: true } }, { rowsBy: ['region', 'id'] });
    const cast = 'select id from customer where code::integer = 12';
    expect(await site.reader.query(cast)).toEqual([{ id: 'C1' }]);
    await applyTable(site.db, table);
    await grant(site.db, { role: site.reader.name, table, rows: { id: [] } });
    expect(await site.reader.query(cast)).toEqual([{ id: 'C1' }]);

    await removeBarrier(site);
    if (citusUrl) expect(await site.reader.query(cast)).toEqual([{ id: 'C1' }]);
    else await expect(site.reader.query(cast)).rejects.toThrow('abc');
    expect((await checkSecurity(site.db)).findings).toMatchObject([{ code: 'NOT_A_BARRIER' }]);
  });

  test('gets no hidden row into a function of their own', async () => {
    const site = await openNorth();
    const { query, notices } = site.reader;
    await query(spy);
    notices.length = 0;
    await query('select from customer where pg_temp.spy(id)');
    expect(notices.splice(0)).toEqual(['C1']);

    await removeBarrier(site);
    await query('select from customer where pg_temp.spy(id)');
    expect(notices.includes('C2')).toBe(!citusUrl);
  });

  test('gets no hidden row out of a computed column that fails on it', async () => {
    const computed = { number: { type: 'integer', sql: 'code::integer', sensitive: false } };
    const table = customerWith({}, { computed, rowsBy: ['region', 'id'] });
    const { db, reader, admin, prefix } = await openNorth({}, table);
    await grant(db, { role: reader.name, table, rows: { id: [] } });
    expect(await reader.query('select id from customer where number = 12')).toEqual([{ id: 'C1' }]);

    await admin.unsafe(`
      create view ${prefix}_psv.unguarded with (security_barrier) as
      select id, number from ${prefix}_psb.customer where upper(lower(upper(lower(region)))) = 'NORTH';
      grant select on ${prefix}_psv.unguarded to ${reader.name}`);
    await expect(reader.query('select id from unguarded where number = 12')).rejects.toThrow(
      citusUrl ? 'permission denied' : 'abc',
    );
  });

  test('filters and sorts on the mask, never on the value, and cannot compute a hash', async () => {
    const { db, reader, prefix } = await openNorth({ rows: {}, mask: { phone: 'hash' } });
    const byValue = `select id from customer where phone = '${south.phone}' or balance > 15 or phone like '+49%'`;
    const sorted = 'select id from customer order by balance desc, id';
    expect(await reader.query(byValue)).toEqual([]);
    expect(ids(await reader.query(sorted))).toEqual(['C1', 'C2', 'C3']);

    const [{ phone }] = await reader.query("select phone from customer where id = 'C1'");
    expect(phone).toMatch(/^[0-9a-f]{64}$/);
    expect(phone).not.toBe(createHash('sha256').update(north.phone).digest('hex'));
    expect(await reader.query(`select id from customer where phone = '${phone}'`)).toEqual([{ id: 'C1' }]);
    await expect(reader.query(`table ${prefix}_adm.mask_secret`)).rejects.toMatchObject(denied);
    const [keys] = await db.query(
      sql`select encode(inner_key, 'hex') a, encode(outer_key, 'hex') b from ${db.name('adm', 'mask_secret')}`,
    );
    const readable = JSON.stringify([
      await reader.query('explain (analyze, verbose) select phone from customer'),
      await reader.query("select pg_get_viewdef('customer'::regclass)"),
      await reader.query(`select prosrc from pg_proc where pronamespace = '${prefix}_psa'::regnamespace`),
    ]);
    for (const key of Object.values(keys)) expect(readable).not.toContain(key);

    await grant(db, { role: reader.name, table: customer, reveal: ['phone', 'balance'] });
    expect(await reader.query(byValue)).toHaveLength(3);
    expect(ids(await reader.query(sorted))).toEqual(['C3', 'C2', 'C1']);
  });

  test('is no one else through a setting, only through a membership', async () => {
    const table = customerWith({ since: 'date' }, { rowsBy: ['region', 'since'] });
    const { db, role, admin } = await openSite();
    const [reader, other] = [await role('reader'), await role('other')];
    await loadCustomers(db, table, [
      { ...north, since: '2026-01-02' },
      { ...south, since: '2026-02-01' },
    ]);
    await grant(db, { role: reader.name, table, rows: { since: ['2026-01-02'] } });
    await grant(db, { role: reader.name, table, rows: { region: [] } });
    await grant(db, { role: other.name, table });
    for (const name of ['red.role', 'app.user_name', 'application_name'])
      await reader.query(`set ${name} = '${other.name}'`);
    await reader.query(
      "set datestyle = 'SQL, DMY'; set timezone = 'Pacific/Kiritimati'; set row_security = off",
    );
    await reader.query(
      `create temp table entitlement (role text); set search_path = pg_temp, ${db.schema('psv')}, pg_catalog`,
    );
    await expect(reader.query(`set role ${other.name}`)).rejects.toMatchObject(denied);
    await expect(reader.query(`set session authorization ${other.name}`)).rejects.toMatchObject(denied);
    expect(ids(await reader.query('select id from customer'))).toEqual(['C1']);

    await admin.unsafe(`grant ${other.name} to ${reader.name}`);
    expect(ids(await reader.query('select id from customer order by 1'))).toEqual(['C1', 'C2']);
    expect(ids(await readAs(db, reader.name, table))).toEqual(['C1', 'C2']);
    expect((await explainAccess(db, reader.name)).at(-1)).toMatchObject({ role: other.name, rows: {} });
  });

  test('sees every change of rights in the next run of a prepared statement', async () => {
    const { db, reader, role, admin } = await openNorth();
    const team = await role('team');
    await grant(db, { role: team.name, table: customer, rows: { region: ['South'] }, reveal: ['balance'] });
    await reader.query(
      "prepare seen as select string_agg(concat(id, ':', balance), ' ' order by id) as seen from customer",
    );
    const seen = async () => (await reader.query('execute seen'))[0].seen;
    const restrict = (on) => transact(db, (tx) => setRestriction(tx, [{ table: 'customer', bsk: 1 }], on));

    expect(await seen()).toBe('C1:');
    await admin.unsafe(`grant ${team.name} to ${reader.name}`);
    expect(await seen()).toBe('C1: C2:20');
    await reader.query(`set role ${team.name}`);
    expect(await seen()).toBe('C2:20');
    await reader.query('reset role');
    await admin.unsafe(`revoke ${team.name} from ${reader.name}`);
    expect(await seen()).toBe('C1:');
    await restrict(true);
    expect([await seen(), await reader.query('select from customer_dr')]).toEqual([null, []]);
    await restrict(false);
    expect(await seen()).toBe('C1:');
    await revoke(db, { role: reader.name, table: customer });
    expect(await seen()).toBeNull();
  });

  test('reaches no technical schema and no statistics, and the self-check finds whoever does', async () => {
    const { db, reader, role, admin, prefix, owner } = await openNorth();
    await admin.unsafe(`analyze ${prefix}_psa.customer`);
    const statistics = `select histogram_bounds::text from pg_stats where schemaname like '${prefix}%'`;
    for (const relation of [
      'tsa.customer',
      'psa.customer',
      'psb.customer',
      'adm.entitlement',
      'adm.access_grant',
    ])
      await expect(reader.query(`table ${prefix}_${relation}`)).rejects.toMatchObject(denied);
    await expect(
      reader.query(`select ${prefix}_psa.reader_rights('x', null, '', '{}', '{}')`),
    ).rejects.toMatchObject(denied);
    expect(await reader.query(statistics)).toEqual([]);
    expect(await checkSecurity(db)).toMatchObject({
      ok: true,
      administrators: expect.arrayContaining([owner.name]),
    });

    const team = await role('team');
    await admin.unsafe(
      `grant select on ${prefix}_psa.customer to ${team.name}; grant ${team.name} to ${reader.name}`,
    );
    if (!citusUrl) expect(JSON.stringify(await reader.query(statistics))).toContain('2222222');
    await admin.unsafe(`grant usage on schema ${prefix}_psa to ${team.name}`);
    expect(await reader.query(`table ${prefix}_psa.customer`)).toHaveLength(3);
    expect((await checkSecurity(db)).findings).toMatchObject(
      [reader, team].map(({ name }) => ({ code: 'TECHNICAL_ACCESS', role: name, object: `${prefix}_psa` })),
    );
  });

  test('cannot write through a view, even with the privilege', async () => {
    const { reader, admin, prefix } = await openNorth();
    const writes = (view) => [
      `update ${view} set code = 'x'`,
      `delete from ${view}`,
      `insert into ${view} (id) values ('x')`,
    ];
    await admin.unsafe(`grant all on all tables in schema ${prefix}_psv to ${reader.name}`);
    for (const write of ['customer', 'customer_ta', 'customer_dr'].flatMap(writes))
      await expect(reader.query(write)).rejects.toMatchObject({ code: '55000' });
    // Citus writes through no view at all.
    if (citusUrl) return;

    await admin.unsafe(`
      create view ${prefix}_psv.plain with (security_barrier) as select * from ${prefix}_psa.customer;
      grant all on ${prefix}_psv.plain to ${reader.name}`);
    expect(await reader.query(`${writes('plain')[0]} returning code`)).toHaveLength(3);
  });

  test('learns nothing of a hidden value from a subquery that runs only if a row matches', async () => {
    const site = await openNorth({ reveal: ['balance'] });
    const fails = (least) =>
      site.reader
        .query(`select from customer where id >= 'C2' and id <= 'C2' and code >= '${least}'
                and region < (select (1 / (random() * 0)::int)::text)`)
        .then(
          () => false,
          () => true,
        );
    expect([await fails('abc'), await fails('abd')]).toEqual([false, false]);

    await removeOffset(site.db, 'customer', 'with (security_barrier)');
    expect([await fails('abc'), await fails('abd')]).toEqual([!citusUrl, false]);
  });
});

onServer('an installation', () => {
  test('gives nothing to a role that default privileges give everything', async () => {
    const {
      db,
      prefix,
      role,
      admin,
      prepared: web,
    } = await openSite({
      prepare: async ({ role, owner }) => {
        const web = await role('web');
        for (const kind of ['schemas', 'tables', 'sequences', 'functions'])
          await owner.query(`alter default privileges grant all on ${kind} to ${web.name}`);
        return web;
      },
    });
    const reader = await role('north');
    await loadCustomers(db);
    await grant(db, { role: reader.name, table: customer });
    await applyTable(db, customerWith({ balance: { type: 'text', sensitive: true } }));
    await applyMarts(db, [
      defineMart({ name: 'all', materialised: true, sql: `select id from ${prefix}_psb.customer` }),
    ]);
    await refreshMarts(db);
    await admin.unsafe(`analyze ${prefix}_psa.customer`);

    const ours = `(select oid from pg_namespace where nspname like '${prefix}%')`;
    const reached = await web.query(`
      select relname from pg_class
      where relnamespace in ${ours} and relkind in ('r', 'p', 'v', 'S') and has_table_privilege(oid, 'select, insert, update, delete')
      union all select proname from pg_proc where pronamespace in ${ours} and has_function_privilege(oid, 'execute')
      union all select nspname from pg_namespace where oid in ${ours} and has_schema_privilege(oid, 'usage, create')
      union all select tablename from pg_stats where schemaname like '${prefix}%'`);
    expect(reached).toEqual([]);
    expect(await reader.query('select from customer')).toHaveLength(3);
    expect((await checkSecurity(db)).findings).toEqual([]);
  });

  test('on a pool of one leaves no identity behind after a read that threw', async () => {
    const { owner, prefix, db: own } = await openSite();
    const db = await connect(owner.client, { prefix });
    await loadCustomers(own);
    for (const role of ['North', 'South'])
      await grant(db, { role, table: customer, rows: { region: [role] } });
    await expect(readAs(db, 'North', customer, { where: { balance: 'much' } })).rejects.toMatchObject({
      code: 'INVALID_VALUE',
    });
    expect(ids(await readAs(db, 'South', customer))).toEqual(['C2']);
    expect(await readAs(db, undefined, customer)).toEqual([]);
    expect(await owner.query('select from customer')).toEqual([]);
  });

  test('admits a role that was created after its grant once that is repeated', async () => {
    const { db, prefix, role } = await openSite();
    const request = { role: `${prefix}_late`, table: customer };
    await grant(db, request);
    await historise(db, customer, [north]);
    const late = await role('late');
    expect((await checkSecurity(db)).findings).toMatchObject([
      { code: 'ROLE_NOT_ADMITTED', role: late.name },
    ]);
    await grant(db, request);
    expect(await late.query('select id from customer')).toEqual([{ id: 'C1' }]);
  });

  test('prints the SQL of its views, which grants do not change', async () => {
    const { db, reader, owner } = await openNorth();
    const printed = await securitySql(db);
    await grant(db, { role: reader.name, table: customer, rows: { region: ['South'] } });
    expect(await securitySql(db)).toBe(printed);
    await owner.query(`drop view customer cascade; ${printed}; grant select on customer to ${reader.name}`);
    expect(ids(await reader.query('select id from customer order by 1'))).toEqual(['C1', 'C2']);
  });
});
