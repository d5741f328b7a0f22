import { execFileSync } from 'node:child_process';
import { transact } from '@red/core';
import { historise } from '@red/historisation';
import {
  applyMarts,
  checkSecurity,
  defineMart,
  defineTableGroup,
  explainAccess,
  grant,
  listGrants,
  readAs,
  revoke,
  setRestriction,
} from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onServer } from '../../../test/support/adapters.js';
import { findProgram } from '../../../test/support/local-server.js';
import { customer, ids, loadCustomers, north, south } from './support/customers.js';
import { denied, openSite } from './support/site.js';

const inRegion = (role, region, terms = {}) => ({
  role: role.name,
  table: customer,
  rows: { region: [region] },
  ...terms,
});
const everyone = 'select id from customer order by 1';

onServer('a plan that outlives its rights', () => {
  test('gives today’s rows in a reader’s own function and view, also in parallel workers', async () => {
    const { db, role, admin } = await openSite();
    const [reader, team] = [await role('reader'), await role('team')];
    await grant(db, inRegion(reader, 'North'));
    await grant(db, inRegion(team, 'South', { reveal: ['balance'] }));
    await loadCustomers(db);
    const list = "select string_agg(concat(id, ':', balance), ' ' order by id) as seen";
    await reader.query(`
      set parallel_setup_cost = 0; set parallel_tuple_cost = 0; set min_parallel_table_scan_size = 0;
      set parallel_leader_participation = off; set enable_indexscan = off; set enable_bitmapscan = off;
      select set_config(name, 'on', false) from pg_settings where name in ('force_parallel_mode', 'debug_parallel_query');
      create temp view mine as table customer;
      create function pg_temp.seen() returns text language plpgsql as $$ begin return (${list} from mine); end $$;
      prepare seen as ${list} from customer`);
    const expectSeen = async (seen) => {
      for (const query of ['execute seen', 'select pg_temp.seen() as seen', `${list} from customer`])
        expect(await reader.query(query)).toEqual([{ seen }]);
    };
    const plan = JSON.stringify(await reader.query('explain (analyze, verbose) execute seen'));
    if (!citusUrl) expect(plan).toMatch(/Workers Planned: [1-9]/);
    expect(plan).not.toMatch(/North|South/);

    await expectSeen('C1:');
    await admin.unsafe(`grant ${team.name} to ${reader.name}`);
    await expectSeen('C1: C2:20');
    await reader.query(`grant select on mine to ${team.name}; set role ${team.name}`);
    await expectSeen('C2:20');
    await reader.query('reset role');
    await admin.unsafe(`alter role ${reader.name} noinherit; revoke ${team.name} from ${reader.name}`);
    await grant(db, inRegion(reader, 'North', { reveal: ['balance'] }));
    await expectSeen('C1:10.50');
    await transact(db, (tx) => setRestriction(tx, [{ table: 'customer', bsk: 1 }], true));
    await expectSeen(null);
    await transact(db, (tx) => setRestriction(tx, [{ table: 'customer', bsk: 1 }], false));
    await revoke(db, { role: reader.name, table: customer });
    await expectSeen(null);
  });

  test('gives a cursor each row once, though a membership changes while it is read', async () => {
    const { db, role, admin } = await openSite();
    const [reader, team] = [await role('reader'), await role('team')];
    await loadCustomers(db);
    await grant(db, inRegion(reader, 'North'));
    await grant(db, inRegion(team, 'South'));
    await reader.query('begin; declare seen cursor for select id from customer');
    const first = await reader.query('fetch 1 seen');
    await admin.unsafe(`grant ${team.name} to ${reader.name}`);
    // Any new lock lets the session learn of the membership.
    await reader.query('select from pg_am');
    const rest = await reader.query('fetch all seen');
    await reader.query('commit');
    expect(ids([...first, ...rest])).toEqual(['C1']);
  });

  test('shows a repeatable-read transaction nothing that came after its revocation', async () => {
    const { db, role } = await openSite();
    const reader = await role('reader');
    await loadCustomers(db);
    await grant(db, inRegion(reader, 'North'));
    await reader.query(`prepare seen as ${everyone}`);
    await reader.query('begin isolation level repeatable read; select 1');
    await revoke(db, { role: reader.name, table: customer });
    await historise(db, customer, [{ ...north, id: 'C4' }], { mode: 'delta' });
    expect(ids(await reader.query('execute seen'))).toEqual(['C1']);
    await reader.query('commit');
    expect(await reader.query('execute seen')).toEqual([]);
  });
});

onServer('a role of a name that another had', () => {
  test('has none of its grants', async () => {
    const { db, role, dropRole, admin } = await openSite();
    const [former, team] = [await role('anna'), await role('team')];
    await loadCustomers(db);
    await defineTableGroup(db, { name: 'sales', tables: [] });
    await grant(db, inRegion(former, 'North', { reveal: ['balance'] }));
    await grant(db, { role: former.name, group: 'sales' });
    await grant(db, inRegion(team, 'South'));
    await dropRole(former);
    const anna = await role('anna', `in role ${team.name}`);
    await defineTableGroup(db, { name: 'sales', tables: [customer] });

    expect(ids(await anna.query(everyone))).toEqual(['C2']);
    expect(ids(await readAs(db, anna.name, customer))).toEqual(['C2']);
    expect((await explainAccess(db, anna.name)).map(({ lapsed }) => lapsed)).toEqual([true, true, false]);
    expect((await checkSecurity(db)).findings).toMatchObject(
      Array(2).fill({ code: 'GRANT_LAPSED', role: anna.name }),
    );

    await admin.unsafe(`revoke ${team.name} from ${anna.name}`);
    await grant(db, inRegion(anna, 'North'));
    expect(await anna.query('select id, balance from customer')).toEqual([{ id: 'C1', balance: null }]);
    expect(await listGrants(db, { role: anna.name })).toHaveLength(1);
    expect((await checkSecurity(db)).findings).toEqual([]);
  });
});

onServer('a dump', () => {
  test.skipIf(!findProgram('pg_dump'))(
    'restores grants and masks for roles that were made anew',
    async () => {
      const { db, role, dropRole, owner, prefix } = await openSite();
      const former = await role('north');
      await loadCustomers(db);
      const mart = defineMart({
        name: 'sums',
        sql: `select sum(balance) as total from ${prefix}_psb.customer`,
      });
      await applyMarts(db, [mart]);
      await grant(db, inRegion(former, 'North', { mask: { phone: 'hash' } }));
      await grant(db, { role: former.name, mart, reveal: ['total'] });
      const before = await former.query('table customer');

      const dump = execFileSync('pg_dump', [`--schema=${prefix}_*`, owner.url], { maxBuffer: 2 ** 26 });
      const schemas = await owner.query(`select nspname from pg_namespace where nspname like '${prefix}%'`);
      await owner.query(`drop schema ${schemas.map(({ nspname }) => nspname).join()} cascade`);
      await dropRole(former);
      const [reader, stranger] = [await role('north'), await role('stranger')];
      execFileSync('psql', ['--no-psqlrc', '--set=ON_ERROR_STOP=1', owner.url], { input: dump });

      expect(await reader.query('table customer')).toEqual(before);
      expect(await reader.query('table sums')).toEqual([{ total: '60.50' }]);
      await expect(stranger.query(`table ${prefix}_psv.customer`)).rejects.toMatchObject(denied);
      expect((await checkSecurity(db)).findings).toEqual([]);
      await grant(db, inRegion(reader, 'South'));
      expect(ids(await reader.query(everyone))).toEqual([north.id, south.id]);
    },
  );
});
