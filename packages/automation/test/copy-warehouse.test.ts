import { dirname } from 'node:path';
import { trackedTables, trackTable, undoBatch } from '@red/audit';
import { copyWarehouse } from '@red/automation';
import { defineTable, inMemory, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { openEmbedded } from '@red/embedded';
import { applyRetention, erase } from '@red/gdpr';
import { applyTable, historise, read, storedTables, verify } from '@red/historisation';
import { applyMarts, defineMart, grant, readAs } from '@red/security-views';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { onServer, openSharedEmbedded, scratchFile, serverUrl } from '../../../test/support/adapters.js';
import { administer, schemaDump } from '../../../test/support/databases.js';
import { postgresBinaries } from '../../../test/support/local-postgres.js';
import {
  answersOf,
  asRole,
  customer,
  expectItWorks,
  fillWarehouse,
  run,
  trackTickets,
} from '../../../test/support/whole-warehouse.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'integer', text: 'text' } });
const items = (count, text) => Array.from({ length: count }, (_, id) => ({ id, text }));

async function expectUntouched(target) {
  const schemas = await target.query(sql`select 1 from pg_namespace where nspname = ${target.schema('psa')}`);
  expect(schemas).toEqual([]);
  expect((await historise(target, item, items(1, 'new'))).id).toBe(1);
}

describe.runIf(serverUrl)('a copy', () => {
  test('goes on from a folder on a server whose clock is an hour behind, under an owner who is no superuser', async () => {
    const server = administer();
    const [owner, reader, web] = [await server.role(), await server.role(), await server.role()];
    await server.run(`grant ${reader} to ${owner}`);
    const target = await server.open(await server.database(owner));
    await run(target, `alter default privileges grant all on tables to ${web}`);
    const source = await openSharedEmbedded();

    // The embedded engine reads this process's clock.
    vi.useFakeTimers({
      toFake: ['Date'],
      now: Date.now() + 3_600_000,
      shouldAdvanceTime: true,
      advanceTimeDelta: 1,
    });
    onTestFinished(() => void vi.useRealTimers());
    const facts = await fillWarehouse(source, reader);
    const before = await answersOf(source, facts);
    const report = await copyWarehouse(source, target);
    vi.useRealTimers();

    expect(report).toMatchObject({ missingRoles: [], leftBehind: [] });
    expect(report.clockBehind).toBeGreaterThan(3_000_000);
    await expectItWorks(target, facts, before);
    expect(await target.query(sql`select 1 from pg_class where relacl::text like ${`%${web}%`}`)).toEqual([]);
  });
});

test('a folder of an older PGlite opens under that one, and its copy goes on under the newest', async () => {
  const folder = dirname(scratchFile('red-pglite-0.5', ''));
  const [source, target] = [await openEmbedded(folder), await openSharedEmbedded()];
  onTestFinished(() => source.close());
  const version = (db) =>
    db.query(sql`select current_setting('server_version_num')::integer / 10000 as major`);
  expect([await version(source), await version(target)]).toEqual([[{ major: '18' }], [{ major: '19' }]]);

  const facts = await fillWarehouse(source, 'north');
  expect((await copyWarehouse(source, target)).missingRoles).toEqual(['north']);
  await expectItWorks(target, facts, await answersOf(source, facts), false);
});

describe.runIf(serverUrl && postgresBinaries())('a copy to another prefix', () => {
  test('has the very objects and privileges of a warehouse that was made there, and outlives its source', async () => {
    const server = administer();
    const reader = await server.role();
    const [url, nativeUrl] = [await server.database(), await server.database()];
    const [source, target] = [await server.open(url), await server.open(url, { prefix: 'moved' })];
    const [facts] = await Promise.all([
      fillWarehouse(source, reader),
      fillWarehouse(await server.open(nativeUrl, { prefix: 'moved' }), reader),
    ]);
    const before = await answersOf(source, facts);
    await copyWarehouse(source, target);
    await run(source, 'drop schema adm, tsa, psa, psb, psv, apb, apv, history cascade');

    // Postgres prints a view in a form that prints a little differently again, so the other one is copied as well.
    const twinUrl = await server.database();
    await copyWarehouse(
      await server.open(nativeUrl, { prefix: 'moved' }),
      await server.open(twinUrl, { prefix: 'moved' }),
    );
    const [copied, native, twin] = await Promise.all(
      [url, nativeUrl, twinUrl].map((each) => schemaDump(each)),
    );
    const withoutViews = (dump) => dump.replace(/^(CREATE VIEW .*)[\s\S]*?;\n\n/gm, '$1\n');
    expect(copied).toBe(twin);
    expect(withoutViews(copied)).toBe(withoutViews(native));
    await expectItWorks(target, facts, before);
  });
});

onServer('a copy', (open) => {
  test('carries objects that it has never heard of, and names those that it cannot make', async () => {
    const [source, target] = [await open(), await open()];
    await historise(source, item, items(1, 'a'));
    const adm = source.schema('adm');
    await run(
      source,
      `create table ${adm}."A 'b'.c" (id serial primary key, twice int generated always as (id * 2) stored, n text);
       insert into ${adm}."A 'b'.c" default values;
       create view ${adm}.z as select id, twice from ${adm}."A 'b'.c" group by id;
       create function ${adm}.y() returns setof ${adm}.z begin atomic table ${adm}.z; end;
       create view ${adm}.x as select * from ${adm}.y();
       comment on column ${adm}.x.id is E'it''s \\\\';
       create type ${adm}.mood as enum ('sad')`,
    );
    await expect(copyWarehouse(source, target)).rejects.toMatchObject({
      code: 'COPY_BLOCKED',
      details: { objects: [`type ${adm}.mood`] },
    });
    await run(source, `drop type ${adm}.mood`);
    await copyWarehouse(source, target);
    await target.query(sql`insert into ${target.name('adm', "A 'b'.c")} default values`);
    const view = `${target.schema('adm')}.x`;
    expect(
      await target.query(
        sql`select twice, col_description(${view}::regclass, 1) from ${raw(view)} order by id`,
      ),
    ).toEqual(['2', '4'].map((twice) => ({ twice, col_description: "it's \\" })));
  });

  test('goes into a folder too', async () => {
    const [source, target] = [await open(), await openSharedEmbedded()];
    await historise(source, item, items(2, 'a'));
    await grant(source, { role: 'north', table: item });
    await copyWarehouse(source, target);
    await historise(target, item, items(3, 'a'));
    expect(await readAs(target, 'north', item)).toEqual(items(3, 'a'));
  });

  test("does not pass a folder's distributed table off as one that has shards", async () => {
    const [source, target] = [await openSharedEmbedded(), await open()];
    const spread = defineTable({
      name: 'item',
      key: ['id'],
      columns: { id: 'integer', text: 'text' },
      distributed: true,
    });
    await historise(source, spread, items(2, 'a'));
    await copyWarehouse(source, target);
    expect(await storedTables(target)).toMatchObject([{ name: 'item', distributed: false }]);
    expect((await historise(target, item, items(3, 'a'))).counts).toMatchObject({ added: 1, unchanged: 2 });
  });

  test('reads one snapshot while loads go on, in batches of bounded size', async () => {
    const [source, target] = [await open(), await open()];
    const large = 'x'.repeat(500_000);
    await historise(source, item, items(30, large));
    const batches = [];
    let load: Promise<unknown> | undefined;
    const transaction = target.transaction;
    // The load commits once the snapshot is taken, and before any table is done.
    const slowTarget = {
      ...target,
      transaction: (work, options) =>
        transaction((tx) => {
          const copyIn = (into, lines) => batches.push(lines.length) && tx.copyIn(into, lines);
          const keepUp = () => (load ??= historise(source, item, [{ id: 99, text: 'b' }], { mode: 'delta' }));
          return work({ ...tx, copyIn, keepUp });
        }, options),
    };
    const progress = [];
    const report = await copyWarehouse(source, slowTarget, { onProgress: (step) => progress.push(step) });

    expect(await read(source, item)).toHaveLength(31);
    expect(await read(target, item)).toEqual(items(30, large));
    expect((await verify(target)).problems).toEqual([]);
    expect(Math.max(...batches)).toBeLessThan(5_000_000);
    expect(progress.findLast(({ phase }) => phase === 'rows')).toMatchObject({
      fraction: 1,
      rows: report.rows,
    });
    expect(progress.at(-1)).toMatchObject({ phase: 'build', fraction: 1 });
  });

  test('waits for a change that rewrites a table, and then has its rows', async () => {
    const [source, target] = [await open(), await open()];
    await historise(source, item, items(3, 'a'));
    let copy: Promise<unknown> | undefined;
    await source.transaction(async (tx) => {
      await tx.script(sql`alter table ${source.name('psa', 'item')} add noise float8 default random()`);
      const transactions = vi.spyOn(source, 'transaction');
      copy = copyWarehouse(source, target);
      // The copy does not queue for a lock: it starts again and again.
      await expect.poll(() => transactions.mock.calls.length).toBeGreaterThan(3);
    });
    await copy;
    expect(await read(target, item)).toHaveLength(3);
  });

  test.each(['rows', 'build'])('that is cancelled in the phase "%s" leaves nothing', async (last) => {
    const [source, target] = [await open(), await open()];
    await historise(source, item, items(2, 'a'));
    const stop = new AbortController();
    const onProgress = ({ phase }) => phase === last && stop.abort();
    await expect(copyWarehouse(source, target, { signal: stop.signal, onProgress })).rejects.toMatchObject({
      code: 'CANCELLED',
    });
    await expectUntouched(target);
  });

  test('is refused for a target in use, an empty source and memory', async () => {
    const [source, target] = [await open(), await open()];
    const codeOf = (from, to) => copyWarehouse(from, to).catch(({ code }) => code);
    expect(await codeOf(source, target)).toBe('SOURCE_EMPTY');
    await historise(source, item, items(2, 'a'));
    expect(await codeOf(source, source)).toBe('TARGET_NOT_EMPTY');
    expect(await codeOf(inMemory(), target)).toBe('NEEDS_DATABASE');
    expect(await codeOf(source, serverUrl)).toBe('INVALID_OPTIONS');
    const outcomes = await Promise.all([codeOf(source, target), codeOf(source, target)]);
    expect(outcomes.filter((outcome) => outcome === 'TARGET_NOT_EMPTY')).toHaveLength(1);
    expect(await read(target, item)).toEqual(items(2, 'a'));
  });

  test('does not hand the grant of a dropped role to a later one of its name', async () => {
    const server = administer();
    const name = await server.role();
    const url = await server.database();
    const [source, target] = [await server.open(url), await server.open(url, { prefix: 'to' })];
    await historise(source, item, items(2, 'a'));
    await grant(source, { role: name, table: item });
    await run(source, `drop owned by ${name}; drop role ${name}; create role ${name}`);
    await copyWarehouse(source, target);
    expect(await readAs(target, name, item)).toEqual([]);
    await expect(asRole(target, name, sql`table to_psv.item`)).rejects.toMatchObject({
      code: 'PERMISSION_DENIED',
    });
  });

  test("says what is the application's, and copies the rest when asked", async () => {
    const server = administer();
    const [source, target] = [
      await server.open(await server.database()),
      await server.open(await server.database()),
    ];
    await applyTable(source, customer);
    const { table, batch } = await trackTickets(source);
    await applyMarts(source, [defineMart({ name: 'open', sql: 'select count(*) from public.ticket' })]);
    const blocked = (objects) => ({ code: 'COPY_BLOCKED', details: { objects } });

    await expect(copyWarehouse(source, target)).rejects.toMatchObject(blocked([table]));
    await expect(copyWarehouse(source, target, { withoutTracked: true })).rejects.toMatchObject(
      blocked(['apb.open']),
    );
    await run(target, `create table ${table} (id int primary key)`);
    expect((await copyWarehouse(source, target, { withoutTracked: true })).leftBehind).toEqual([table]);

    expect(await trackedTables(target)).toEqual([]);
    await expect(undoBatch(target, batch.id)).rejects.toMatchObject({ name: 'RedError' });
    await erase(target, customer, { id: 'C1' });
    await applyRetention(target);
    expect((await trackTable(target, table)).historyTable).toBe('history.ticket');
  });

  test('needs PostGIS for geometries, in whichever schema', async ({ skip }) => {
    const server = administer();
    skip(
      (await server.run(`select from pg_available_extensions where name = 'postgis'`)).length === 0,
      'no PostGIS',
    );
    const [source, target] = [
      await server.open(await server.database()),
      await server.open(await server.database()),
    ];
    await run(source, 'create extension postgis schema public');
    const place = defineTable({ name: 'place', key: ['id'], columns: { id: 'integer', shape: 'geometry' } });
    await historise(source, place, [{ id: 1, shape: 'POINT(1 2)' }]);
    await grant(source, { role: 'maps', table: place });

    await expect(copyWarehouse(source, target)).rejects.toMatchObject({ code: 'EXTENSION_MISSING' });
    await run(target, 'create schema gis; create extension postgis schema gis');
    await copyWarehouse(source, target);
    expect(await readAs(target, 'maps', place)).toEqual(await read(source, place));
  });
});
