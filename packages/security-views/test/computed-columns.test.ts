import { defineTable, sql } from '@red/core';
import { applyTable, dropTable, historise } from '@red/historisation';
import { grant } from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onServer } from '../../../test/support/adapters.js';
import { customerWith, loadCustomers, north, south } from './support/customers.js';
import { denied, openSite } from './support/site.js';

const met = { type: 'timestamp', sensitive: true };
const tableWith = (computed) =>
  customerWith(
    { met, 'Odd "name"': { type: 'text', sensitive: true } },
    {
      computed: Object.fromEntries(
        Object.entries(computed).map(([name, [type, sql]]) => [name, { type, sql, sensitive: false }]),
      ),
    },
  );

const withOddColumns = (row) => ({ ...row, met: '2026-03-01T23:30:00Z', 'Odd "name"': 'odd one' });

async function openWith(computedOf, prepare = async (_site) => {}) {
  const site = await openSite({ prepare });
  const [reader, table] = [await site.role('north'), tableWith(computedOf(site.prefix))];
  await loadCustomers(site.db, table, [withOddColumns(north)]);
  await grant(site.db, { role: reader.name, table });
  return { ...site, reader };
}

onServer('a computed column that a reader sees', () => {
  test.each([
    ['a protected column', 'phone::integer', '1111111'],
    ['one in capitals', 'PHONE::date - current_date -- why not', '1111111'],
    ['one with a quoted name', '"Odd ""name"""::integer', 'odd one'],
    ['the whole row', "(to_jsonb(v) ->> 'phone')::integer", '1111111'],
    [
      'a table that is closed to them',
      '(select min(component) from PREFIX_adm.red_migration)::integer',
      'core',
    ],
  ])('does not quote, when it fails, %s', async (_name, sql, secret) => {
    const { reader } = await openWith((prefix) => ({ number: ['integer', sql.replace('PREFIX', prefix)] }));
    for (const from of ['customer', `lookup(null::customer_ta, '{"id": "C1"}')`]) {
      const error = await reader.query(`select number from ${from}`).catch((thrown) => thrown);
      expect(error).toMatchObject({
        code: expect.stringMatching(/^22/),
        message: expect.stringContaining('failed'),
      });
      expect(JSON.stringify({ ...error, message: error.message })).not.toContain(secret);
    }
    if (!citusUrl) expect(await reader.query('select id from customer')).toEqual([{ id: 'C1' }]);
  });

  test('has the values of PSB, and tells no more of a protected time in another zone', async () => {
    const { reader, db } = await openWith(() => ({
      day: ['text', 'met::date::text'],
      in_debt: ['boolean', 'balance < 0 or bsk < 0'],
      label: ['text', "id || ' ' || region"],
    }));
    const rows = [{ day: '2026-03-01', in_debt: false, label: 'C1 North' }];
    expect(await reader.query('select day, in_debt, label from customer')).toEqual(rows);
    expect(await db.query(sql`select day, in_debt, label from ${db.name('psb', 'customer')}`)).toEqual([
      { ...rows[0], in_debt: 'f' },
    ]);
    await reader.query("set timezone = 'Europe/Berlin'; set datestyle = german");
    expect(await reader.query('select day, in_debt, label from customer')).toEqual(rows);
  });

  test('may read the whole row, or a column by an escaped name', async () => {
    const { reader } = await openWith(() => ({
      whole: ['text', "to_jsonb(v) ->> 'balance'"],
      starred: ['text', "row_to_json(v.*) ->> 'region'"],
      escaped: ['numeric', String.raw`U&"b\0061lance" * 2`],
    }));
    for (const from of ['customer', `lookup(null::customer_ta, '{"id": "C1"}')`])
      expect(await reader.query(`select whole, starred, escaped from ${from}`)).toEqual([
        { whole: '10.50', starred: 'North', escaped: '21.00' },
      ]);
  });

  test('has a window over the rows that they see, and does not quote them when it fails', async () => {
    const { db, role } = await openSite();
    const reader = await role('north');
    const total = { total: ['numeric', 'sum(balance) over ()'] };
    await loadCustomers(db, tableWith(total), [north, south, { ...north, id: 'C4' }].map(withOddColumns));
    await grant(db, { role: reader.name, table: 'customer', rows: { region: ['North'] } });
    for (const from of ["customer where id = 'C1'", `lookup(null::customer, '{"id": "C1"}')`])
      expect(await reader.query(`select total::integer from ${from}`)).toEqual([{ total: 21 }]);

    await applyTable(db, tableWith({ number: ['integer', 'max(phone::integer) OVER (order by id)'] }));
    const error = await reader.query('select number from customer').catch((thrown) => thrown);
    expect(error.code).toBe('22P02');
    expect(JSON.stringify({ ...error, message: error.message })).not.toContain('1111111');
  });

  test('may name any column of a table with a public key', async () => {
    const { db, role } = await openSite();
    const reader = await role('north');
    const computed = { is_hidden: { type: 'boolean', sql: 'not is_visible', sensitive: false } };
    const table = customerWith({ is_visible: 'boolean' }, { computed, keyIsPublic: true });
    await loadCustomers(db, table, [{ ...north, is_visible: false }]);
    await grant(db, { role: reader.name, table });
    expect(await reader.query('select is_hidden from customer')).toEqual([{ is_hidden: true }]);
  });

  test("leaves a view of the application's empty for a reader of other tables", async () => {
    const { db, role, owner, prefix } = await openWith(() => ({ rich: ['boolean', 'balance > 100'] }));
    const other = await role('other');
    await grant(db, {
      role: other.name,
      table: defineTable({ name: 'shop', key: ['id'], columns: { id: 'text' } }),
    });
    await owner.query(`create view ${prefix}_psv.report as select rich from ${prefix}_psv.customer;
                       grant select on ${prefix}_psv.report to ${other.name}`);
    expect(await other.query('table report')).toEqual([]);
    await applyTable(db, tableWith({ rich: ['boolean', 'balance > 10'] }));
    expect(await other.query('table report')).toEqual([]);
  });

  test.skipIf(citusUrl).each(['digits(phone)', 'digits(max(phone) over ())'])(
    'runs no temporary object of theirs as the owner: %s',
    async (call) => {
      const { reader, owner, prefix } = await openWith(
        (prefix) => ({ digits: ['integer', `${prefix}_app.${call}`] }),
        ({ owner, prefix }) =>
          owner.query(`create schema ${prefix}_app; create function ${prefix}_app.digits(text) returns integer
                     language plpgsql as 'begin return length($1); end'`),
      );
      const [query, rows] = ['select digits from customer', [{ digits: north.phone.length }]];
      expect(await reader.query(query)).toEqual(rows);
      await reader.query('create temp table mine ()');
      await expect(reader.query(query)).rejects.toMatchObject({
        ...denied,
        message: expect.stringContaining('digits(text)'),
      });
      await owner.query(`alter function ${prefix}_app.digits set search_path = pg_catalog, pg_temp`);
      expect(await reader.query(query)).toEqual(rows);
    },
  );

  test('works in a table whose rows are granted through a reference', async () => {
    const { db, reader } = await openWith(() => ({}));
    const sale = defineTable({
      name: 'sale',
      key: ['id'],
      columns: {
        id: 'text',
        buyer: { type: 'text', references: 'customer' },
        card: { type: 'text', sensitive: true },
      },
      computed: { is_visa: { type: 'boolean', sql: String.raw`card ~ '^4\d+$'`, sensitive: false } },
      rowsBy: ['buyer.region'],
    });
    await historise(db, sale, [{ id: 'S1', buyer: 'C1', card: '4111' }]);
    await grant(db, { role: reader.name, table: sale, rows: { 'buyer.region': ['North'] } });
    await reader.query('set standard_conforming_strings = off');
    expect(await reader.query('select card, is_visa from sale')).toEqual([{ card: null, is_visa: true }]);
  });

  test('follows a change of its SQL, and leaves no function behind', async () => {
    const { db, reader, owner, prefix } = await openWith(() => ({ rich: ['boolean', 'balance > 100'] }));
    const functions = `select from pg_proc where pronamespace = '${prefix}_psa'::regnamespace and proname like 'computed%'`;
    await applyTable(db, tableWith({ rich: ['boolean', 'balance > 10'] }));
    expect(await reader.query('select rich from customer')).toEqual([{ rich: true }]);
    expect(await owner.query(functions)).toHaveLength(citusUrl ? 0 : 1);
    await dropTable(db, 'customer');
    expect(await owner.query(functions)).toEqual([]);
  });
});
