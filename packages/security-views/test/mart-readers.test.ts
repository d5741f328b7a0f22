import { applyMarts, defineMart, grant, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import { citusUrl, onServer } from '../../../test/support/adapters.js';
import { loadCustomers } from './support/customers.js';
import { denied, openSite } from './support/site.js';

const open = { sensitive: false };

async function openMart(definition, rows = {}) {
  const site = await openSite();
  const reader = await site.role('north');
  await loadCustomers(site.db);
  const mart = defineMart({ name: 'm', ...definition });
  await applyMarts(site.db, [mart]);
  await grant(site.db, { role: reader.name, mart, rows });
  return { ...site, reader };
}

onServer('a reader of a mart', () => {
  test('gets no hidden row out of an error in its SQL', async () => {
    const definition = {
      name: 'm',
      sql: ({ psb }) => `select region, sum(code::integer) over () as total from ${psb}.customer`,
      columns: { region: open, total: open },
      rowsBy: ['region'],
    };
    const { db, reader, prefix } = await openMart(definition, { region: ['North'] });
    const error = await reader.query('table m').catch((thrown) => thrown);
    expect(error).toMatchObject({
      code: '22P02',
      message: expect.stringContaining(`${prefix}_apb.m failed`),
    });
    expect(JSON.stringify({ ...error, message: error.message })).not.toMatch(/\babc\b/);
    await expect(reader.query(`select ${prefix}_apb.mart_rows(null::m)`)).rejects.toMatchObject(denied);

    const inlined = applyMarts(db, [defineMart({ ...definition, inline: true })]);
    if (citusUrl) return expect(inlined).rejects.toThrow('may not read the shards');
    await inlined;
    await expect(reader.query('table m')).rejects.toThrow('"abc"');
  });

  test('moves no row into their rights by a setting', async () => {
    const { reader } = await openMart(
      {
        sql: "select at::date as day from (values (timestamptz '2026-03-01 12:00Z'), ('2026-03-02 01:00Z')) sale (at)",
        columns: { day: open },
        rowsBy: ['day'],
      },
      { day: ['2026-03-01'] },
    );
    await reader.query("set timezone = 'America/New_York'");
    expect(await reader.query('select from m')).toHaveLength(1);
  });

  test('cannot slip a temporary table into a function that it calls', async () => {
    const { db, role, owner, prefix } = await openSite();
    const [reader, app] = [await role('north'), `${prefix}_app`];
    await owner.query(`
      create schema ${app}; create table ${app}.rate as select 2 as factor;
      create function ${app}.factor() returns integer language plpgsql as 'begin return (table rate); end';
      create view ${app}.rates as select ${app}.factor()`);
    const mart = defineMart({ name: 'm', sql: `table ${app}.rates`, columns: { factor: open } });
    await expect(applyMarts(db, [mart])).rejects.toMatchObject({
      code: 'INVALID_DEFINITION',
      message: expect.stringContaining(`${app}.factor()`),
    });

    await owner.query(`alter function ${app}.factor set search_path = ${app}, pg_temp`);
    await applyMarts(db, [mart]);
    await grant(db, { role: reader.name, mart });
    await reader.query('create temp table rate as select 3 as factor');
    expect(await reader.query('table m')).toEqual([{ factor: 2 }]);
  });

  test('does not see, in an old snapshot, the rows of its earlier SQL under its new classification', async () => {
    const of = (column) => ({
      name: 'm',
      sql: ({ psb }) => `select ${column} as contact from ${psb}.customer`,
      subject: false,
      materialised: true,
    });
    const { db, reader } = await openMart(of('phone'));
    await refreshMarts(db);
    await reader.query('begin isolation level repeatable read; select 1');
    await applyMarts(db, [defineMart({ ...of('region'), columns: { contact: open } })]);
    const seen = await reader.query('table m');
    await reader.query('commit');
    expect(seen).toEqual([]);
  });
});
