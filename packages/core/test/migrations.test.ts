import { connect, migrate, sql } from '@red/core';
import { ensureLayer } from '@red/core/internal';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { onServer, onSqlAdapters, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';

const createTable = (name) => async (tx) => {
  await ensureLayer(tx, 'psa');
  await tx.script(sql`create table ${tx.db.name('psa', name)} (id integer)`);
};
const formatOf = (...migrations) => ({ component: 'sample', migrations });

async function tablesOf(db) {
  const rows = await db.query(
    sql`select tablename from pg_tables where schemaname = ${db.schema('psa')} order by 1`,
  );
  return rows.map(({ tablename }) => tablename);
}

async function connected(prefix, target = serverUrl) {
  const db = await connect(target, { prefix });
  onTestFinished(() => db.close());
  return db;
}

onSqlAdapters('migrations', (open) => {
  test('each runs once, and a failure undoes all that were pending', async () => {
    const db = await open();
    const [a, b] = [createTable('a'), createTable('b')];
    await migrate(db, formatOf(a));
    await expect(migrate(db, formatOf(a, b, a))).rejects.toMatchObject({ code: 'DATABASE_ERROR' });
    expect(await tablesOf(db)).toEqual(['a']);
    await migrate(db, formatOf(a, b));
    expect(await tablesOf(db)).toEqual(['a', 'b']);
  });

  test('a failure also undoes those of the formats that were required', async () => {
    const db = await open();
    const [a, b, c] = ['a', 'b', 'c'].map(createTable);
    const base = (...migrations) => ({ component: 'base', migrations });
    await migrate(db, { ...formatOf(), requires: [base(a)] });
    const failing = { ...formatOf(a), requires: [base(a, b)] };
    await expect(migrate(db, failing)).rejects.toMatchObject({ code: 'DATABASE_ERROR' });
    expect(await tablesOf(db)).toEqual(['a']);
    await migrate(db, { ...formatOf(c), requires: [base(a, b), base(a, b)] });
    expect(await tablesOf(db)).toEqual(['a', 'b', 'c']);
  });

  test("a layer's schema that RED did not create is refused", async () => {
    const db = await open();
    await db.query(sql([`create schema ${db.schema('psa')}`]));
    await expect(migrate(db, formatOf(createTable('a')))).rejects.toMatchObject({ code: 'SCHEMA_NOT_OURS' });
    expect(await tablesOf(db)).toEqual([]);
  });
});

onServer('installing a warehouse', (open) => {
  test('is safe when many start at once', async () => {
    const prefix = uniquePrefix();
    const handles = await Promise.all(Array.from({ length: 8 }, () => connected(prefix)));
    await Promise.all(handles.map((db) => migrate(db, formatOf(createTable('a')))));
    expect(await tablesOf(handles[0])).toEqual(['a']);
  });

  test('changes nothing if its connection is killed after a required format has been upgraded', async () => {
    const prefix = uniquePrefix();
    const db = await connected(prefix);
    const [a, b, c] = ['a', 'b', 'c'].map(createTable);
    const die = (tx) => tx.query(sql`select pg_terminate_backend(pg_backend_pid())`);
    const requires = [{ component: 'base', migrations: [a, b] }];
    await migrate(db, { component: 'base', migrations: [a] });
    await expect(migrate(db, { ...formatOf(die), requires })).rejects.toMatchObject({
      code: 'CONNECTION_FAILED',
    });
    expect(await tablesOf(await connected(prefix))).toEqual(['a']);
    await migrate(db, { ...formatOf(c), requires });
    expect(await tablesOf(db)).toEqual(['a', 'b', 'c']);
  });

  test('refuses a newer format', async () => {
    const prefix = uniquePrefix();
    const newer = await connected(prefix);
    await migrate(newer, formatOf(createTable('a'), createTable('b')));
    const tooNew = { code: 'FORMAT_TOO_NEW' };
    await expect(migrate(await connected(prefix), formatOf(createTable('a')))).rejects.toMatchObject(tooNew);
    await newer.query(sql`insert into ${newer.name('adm', 'red_migration')} values ('core', 99)`);
    await expect(connected(prefix)).rejects.toMatchObject(tooNew);
  });

  test("refuses somebody else's adm schema", async () => {
    const prefix = uniquePrefix();
    await (await open()).query(sql([`create schema ${prefix}_adm`]));
    await expect(connected(prefix)).rejects.toMatchObject({ code: 'SCHEMA_NOT_OURS' });
  });

  test('keeps prefixes apart, and refuses one that would need quoting', async () => {
    const prefix = uniquePrefix();
    const [one, other] = [await connected(prefix), await open()];
    await migrate(one, formatOf(createTable('a')));
    await migrate(other, formatOf(createTable('b')));
    expect(one.schema('psa')).toBe(`${prefix}_psa`);
    expect([await tablesOf(one), await tablesOf(other)]).toEqual([['a'], ['b']]);
    for (const bad of ['Sales', 'a"b', 'pg', '1a', 'a'.repeat(41)]) {
      await expect(connected(bad)).rejects.toMatchObject({ code: 'INVALID_OPTIONS' });
    }
  });

  test('lets nobody in through default privileges', async () => {
    // Default privileges belong to a database, so this test has its own.
    const name = uniquePrefix();
    const admin = postgres(serverUrl, { max: 1 });
    await admin`create database ${admin(name)} template template0 encoding 'UTF8'`;
    await admin`create role ${admin(name)}`;
    const host = postgres(Object.assign(new URL(serverUrl), { pathname: `/${name}` }).href);
    onTestFinished(async () => {
      await host.end();
      await admin`drop database ${admin(name)} with (force)`;
      await admin`drop role ${admin(name)}`;
      await admin.end();
    });
    for (const objects of ['schemas', 'tables', 'functions']) {
      await host.unsafe(`alter default privileges grant all on ${objects} to ${name}, public`);
    }
    await host`create schema control`;

    await migrate(await connected('', host), formatOf(createTable('a')));
    const schemas = await host`
      select nspname, has_schema_privilege(${name}, oid, 'usage, create') as open
      from pg_namespace where nspname in ('adm', 'control', 'psa') order by 1`;
    expect(schemas.map(({ open }) => open)).toEqual([false, true, false]);
  });
});
