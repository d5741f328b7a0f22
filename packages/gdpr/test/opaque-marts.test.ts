import { defineTable, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { erase, inventory, liftRestriction, restrict } from '@red/gdpr';
import { applyTable, historise } from '@red/historisation';
import { applyMarts, defineMart, grant, martStatus, readAs, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { classifyStoredMarts } from '../../historisation/src/store/security/upgrade-security.js';
import {
  application,
  customer,
  customers,
  day,
  expectForgotten,
  personal,
  subject,
  withCustomers,
} from './shop.js';

onSqlAdapters('a mart whose inputs cannot be seen column by column', (open) => {
  async function shop() {
    const db = await withCustomers(open);
    const from = `${db.schema('psb')}.customer`;
    const app = await application(
      db,
      `create function app.emails() returns setof text language sql immutable as 'select email from ${from}';
       create function app.atomic() returns setof text language sql begin atomic select email from ${from}; end;
       create function app.notes() returns setof text language sql begin atomic select note from ${from}; end;
       create view app.wrapped as select app.emails() as value`,
    );
    const mart = (name, text, settings = {}) =>
      defineMart({
        name,
        sql: text.replaceAll('app.', app.name('')).replaceAll('CUSTOMER', from),
        materialised: true,
        columns: { value: { sensitive: false } },
        ...settings,
      });
    return { db, app, mart };
  }
  const valuesOf = async (db, name) =>
    (await db.query(sql`select value from ${db.name('apb', name)}`)).map(({ value }) => value);

  test('needs a subject, goes stale with a load, and is computed again by an erasure', async () => {
    const { db, mart } = await shop();
    const queries = {
      by_function: 'select app.emails() as value',
      by_atomic_function: 'select app.atomic() as value',
      by_view: 'select value from app.wrapped',
      by_row: 'select to_jsonb(c)::text as value from CUSTOMER c',
      by_joined_row: 'select to_jsonb(j)::text as value from (CUSTOMER c cross join (select 1 as one) o) j',
      by_xml: `select query_to_xml('table CUSTOMER', true, false, '')::text as value`,
      by_staging: `select record as value from ${db.schema('tsa')}.customer`,
    };
    for (const [name, text] of Object.entries(queries))
      await expect(applyMarts(db, [mart(name, text)]), name).rejects.toThrow(/"email".*needs subject/);
    await applyMarts(db, [
      mart('of_notes', 'select app.notes() as value'),
      mart('of_a_subquery', 'select to_jsonb(t)::text as value from (select id from CUSTOMER) t'),
      ...Object.entries(queries).map(([name, text]) => mart(name, text, { subject: false })),
    ]);
    await refreshMarts(db);
    expect((await martStatus(db)).filter(({ stale }) => stale)).toEqual([]);
    await historise(db, customer, customers(2), day(2));
    expect((await martStatus(db)).filter(({ stale }) => !stale)).toEqual([]);

    expect(Object.keys((await erase(db, customer, subject)).marts)).toEqual(
      expect.arrayContaining(Object.keys(queries)),
    );
    expect(await valuesOf(db, 'by_function')).toEqual(['two-2@example.com']);
    await expectForgotten(db);
  });

  test('keeps no old row of another such mart, and does not block an erasure when its function is broken', async () => {
    const { db, app, mart } = await shop();
    const impersonal = { subject: false };
    await applyMarts(db, [mart('z_source', 'select app.emails() as value', impersonal)]);
    await refreshMarts(db);
    const copying = (text) =>
      app.run(`set local check_function_bodies = off;
               create or replace function app.copy() returns setof text language sql as '${text}'`);
    await copying(`select value from ${db.schema('apb')}.z_source`);
    await applyMarts(db, [mart('a_copy', 'select app.copy() as value', impersonal)]);
    await refreshMarts(db);
    await erase(db, customer, subject);
    await expectForgotten(db);

    await refreshMarts(db);
    await copying('select gone from nowhere');
    await erase(db, customer, { id: 'C2' });
    expect(await valuesOf(db, 'a_copy')).toEqual([]);
    expect((await martStatus(db))[0]).toMatchObject({ name: 'a_copy', staleBecause: ['never refreshed'] });
  });

  test('that the first format stored without a subject is reached by restriction, inventory and erasure', async () => {
    const { db, mart } = await shop();
    const emails = mart('emails', 'select app.emails() as value', { subject: false });
    const total = mart('total', 'select count(email) as value from CUSTOMER', { subject: false });
    await applyMarts(db, [emails, total]);
    await refreshMarts(db);
    await db.query(sql`
      update ${db.name('adm', 'mart')}
      set definition = (definition - 'impersonal') ${raw("#- '{reads,opaque}' #- '{reads,personal}'")}`);
    await db.transaction(classifyStoredMarts);

    for (const each of [emails, total]) await grant(db, { role: 'clerk', mart: each });
    await restrict(db, customer, subject);
    expect([await readAs(db, 'clerk', emails), await readAs(db, 'clerk', total)]).toEqual([
      [],
      [{ value: '2' }],
    ]);
    await liftRestriction(db, customer, subject);
    expect(await readAs(db, 'clerk', emails)).toHaveLength(2);
    expect((await inventory(db)).filter(({ kind }) => kind === 'mart')).toMatchObject([{ table: 'emails' }]);
    await erase(db, customer, subject);
    await expectForgotten(db);
  });

  test('is hidden during a restriction once a column that it may read has become personal', async () => {
    const db = await open();
    const person = (name) => defineTable({ name: 'person', key: ['id'], columns: { id: 'text', name } });
    await historise(db, person('text'), [{ id: 'P', name: 'Ann' }]);
    const names = defineMart({ name: 'names', sql: ({ psb }) => `select p::text from ${psb}.person p` });
    await applyMarts(db, [names]);
    await grant(db, { role: 'clerk', mart: names, reveal: ['p'] });
    await applyTable(db, person(personal));
    expect(await readAs(db, 'clerk', names)).toEqual([{ p: expect.stringContaining('Ann') }]);
    await restrict(db, person(personal), { id: 'P' });
    expect(await readAs(db, 'clerk', names)).toEqual([]);
  });
});
