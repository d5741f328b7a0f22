import { applyTable } from '@red/historisation';
import { applyMarts, defineMart, grant, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onServer } from '../../../test/support/adapters.js';
import { customer, customerWith, ids, loadCustomers, north, south } from './support/customers.js';
import { denied, openSite } from './support/site.js';

async function openMany(table, terms = {}) {
  const site = await openSite();
  const reader = await site.role('north');
  const rows = Array.from({ length: 5000 }, (_, index) => ({ ...north, id: `C${index}` }));
  await loadCustomers(site.db, table, rows);
  await grant(site.db, { role: reader.name, table, rows: { region: ['North'] }, ...terms });
  await site.admin.unsafe(`analyze ${site.prefix}_psa.customer`);

  /** The query's rows, and how many it took from the table to find them. */
  async function withRowsRead(query, schema = 'psa', name = 'customer') {
    const count = `select seq_tup_read + idx_tup_fetch as read from pg_stat_xact_all_tables
                   where (schemaname, relname) = ('${site.prefix}_${schema}', '${name}')`;
    await reader.query('begin');
    const [[before], rows, [after]] = [
      await reader.query(count),
      await reader.query(query),
      await reader.query(count),
    ];
    await reader.query('commit');
    return { rows, read: after.read - before.read };
  }
  return { ...site, reader, withRowsRead };
}

onServer('lookup', () => {
  test('finds rows by the values that the reader sees, and by no others', async () => {
    const { db, role } = await openSite();
    const [reader, stranger] = [await role('reader'), await role('stranger')];
    await loadCustomers(db);
    await grant(db, { role: reader.name, table: customer, rows: { region: ['North'] } });
    await grant(db, { role: reader.name, table: customer, rows: { region: ['South'] }, reveal: ['balance'] });
    const psv = db.schema('psv');
    const lookup = (wanted) =>
      `select id from ${psv}.lookup(null::${psv}.customer_ta, $$${JSON.stringify(wanted)}$$) order by 1`;
    const found = async (wanted) => ids(await reader.query(lookup(wanted)));

    expect(await found({ id: 'C2' })).toEqual(['C2']);
    expect(await found({ id: ['C1', 'C2', 'C3'], bdate_from: '2026-03-01' })).toEqual(['C1', 'C2']);
    expect(await found({ balance: [10.5, 20] })).toEqual(['C2']);
    for (const id of [[], null, "' or true --", '{C1}']) expect(await found({ id })).toEqual([]);
    await expect(found({ 'id" or true --': 'C1' })).rejects.toMatchObject({ code: '42703' });
    await expect(stranger.query(lookup({ id: 'C1' }))).rejects.toMatchObject(denied);

    await reader.query(`begin; ${lookup({ id: 'C2' })}`);
    expect(await reader.query('select from customer_ta')).toHaveLength(2);
    await reader.query('commit');
  });

  test.skipIf(citusUrl)(
    'reads only the rows of its key, also of a personal key that is revealed',
    async () => {
      const table = customerWith({ id: { type: 'text', personal: true } });
      const { withRowsRead } = await openMany(table, { reveal: ['id'] });
      const rows = [{ code: '12' }];
      expect(await withRowsRead(`select code from lookup(null::customer_ta, '{"id": "C7"}')`)).toEqual({
        rows,
        read: 1,
      });
      expect(await withRowsRead(`select code from customer_ta where id = 'C7'`)).toEqual({
        rows,
        read: 5000,
      });
    },
  );

  test('finds the key of a materialised mart by its index, and works on any other view', async () => {
    const { db, role, reader, withRowsRead } = await openMany(customer);
    const settings = {
      sql: ({ psb }) => `select id from ${psb}.customer`,
      columns: { id: { sensitive: false } },
      key: ['id'],
    };
    const marts = [
      defineMart({ ...settings, name: 'kept', materialised: true }),
      defineMart({ ...settings, name: 'live' }),
    ];
    await applyMarts(db, marts);
    await refreshMarts(db);
    const analyst = await role('analyst');
    for (const mart of marts) for (const { name } of [reader, analyst]) await grant(db, { role: name, mart });
    const find = (view) => `select id from lookup(null::${view}, '{"id": "C7"}')`;
    const rows = [{ id: 'C7' }];

    expect(await withRowsRead(find('kept'), 'apb', 'kept')).toEqual({ rows, read: 1 });
    await analyst.query('create temp view mine as table kept');
    for (const view of ['kept', 'live', 'mine']) expect(await analyst.query(find(view))).toEqual(rows);
    await expect(analyst.query(find('customer'))).rejects.toMatchObject(denied);
    await expect(analyst.query(`select lookup_as_text('customer', '{}')`)).rejects.toMatchObject(denied);
  });

  test('takes a list of a type whose arrays have no commas', async () => {
    const { db, role } = await openSite();
    const reader = await role('reader');
    await grant(db, { role: reader.name, table: customer });
    await reader.query("create temp view mine as select 1 as id, box '(1,1),(0,0)' as area");
    const query = `select id from lookup(null::mine, '{"area": ["(2,2),(0,0)", "(1,1),(0,0)"]}')`;
    expect(await reader.query(query)).toEqual([{ id: 1 }]);
  });

  test('that is prepared goes on after its view was made anew, and in an old snapshot answers or asks to try again', async () => {
    const { db, role } = await openSite();
    const reader = await role('reader');
    await loadCustomers(db);
    await grant(db, { role: reader.name, table: customer });
    await reader.query(`prepare find as select region from lookup(null::customer, '{"id": "C1"}')`);
    const rows = [{ region: 'North' }];
    expect(await reader.query('execute find')).toEqual(rows);
    const renamed = { code: undefined, label: { type: 'text', renamedFrom: 'code' } };
    await applyTable(db, customerWith(renamed));
    expect(await reader.query('execute find')).toEqual(rows);

    const find = `select * from lookup(null::customer, '{"id": "C1"}')`;
    await reader.query(find);
    await reader.query('begin isolation level repeatable read; select 1');
    await applyTable(db, customerWith({ ...renamed, added: 'text' }));
    // Postgres may or may not have noticed the new column when it reads the statement.
    const outcome = await reader.query(find).then(ids, ({ code }) => code);
    expect([['C1'], '40001']).toContainEqual(outcome);
    await reader.query('rollback');
  });

  test('in an old snapshot does not show a column that has since become sensitive', async () => {
    const { db, role } = await openSite();
    const reader = await role('north');
    await loadCustomers(db);
    await grant(db, { role: reader.name, table: customer });
    await reader.query('begin isolation level repeatable read; select 1');
    await applyTable(db, customerWith({ code: { type: 'text', sensitive: true } }));
    const found = reader.query(`select code from lookup(null::customer, '{"id": "C1"}')`);
    if (citusUrl) await expect(found).rejects.toMatchObject({ code: '40001' });
    else expect(await found).toEqual([{ code: null }]);
    await reader.query('rollback');
  });
});

onServer('the rights of a reader with a long list', () => {
  test('hold it once for all columns that the same grants reveal', async () => {
    const { db, role, owner, prefix } = await openSite();
    const reader = await role('reader');
    const names = Array.from({ length: 20 }, (_, index) => `secret_${index}`);
    const each = (value) => Object.fromEntries(names.map((name) => [name, value]));
    const table = customerWith(each({ type: 'text', sensitive: true }));
    await loadCustomers(
      db,
      table,
      [north, south].map((row) => ({ ...row, ...each('x') })),
    );
    const regions = ['North', ...Array.from({ length: 2000 }, (_, index) => `Region ${index}`)];
    await grant(db, { role: reader.name, table, rows: { region: regions }, reveal: names });
    await grant(db, { role: reader.name, table, rows: { region: ['South'] }, reveal: ['balance'] });

    for (const from of ['customer', `lookup(null::customer, '{}')`])
      expect(await reader.query(`select secret_0, secret_19, balance from ${from} order by id`)).toEqual([
        { secret_0: 'x', secret_19: 'x', balance: null },
        { secret_0: null, secret_19: null, balance: '20' },
      ]);
    const [{ size }] = await owner.query(`
      select length(granted::text) as size
      from ${prefix}_psa.reader_rights('${reader.name}', null, 'psv.customer', '{1:region}', '{text}') granted`);
    expect(size).toBeLessThan(5 * JSON.stringify(regions).length);
  });
});

onServer('a public key', () => {
  test.skipIf(citusUrl)('is found by a plain WHERE through its index, until it is secret again', async () => {
    const { db, withRowsRead } = await openMany(customerWith({}, { keyIsPublic: true }));
    const [query, rows] = ["select code from customer where id = 'C7'", [{ code: '12' }]];
    expect(await withRowsRead(query)).toEqual({ rows, read: 1 });
    await applyTable(db, customerWith({}, { keyIsPublic: false, revision: 2 }));
    expect(await withRowsRead(query)).toEqual({ rows, read: 5000 });
  });

  test('cannot be personal', () => {
    expect(() => customerWith({ id: { type: 'text', personal: true } }, { keyIsPublic: true })).toThrow(
      'is in a public key',
    );
  });
});
