import { join } from 'node:path';
import { rowHistory, trackedTables, trackTable } from '@red/audit';
import { defineTable, sql } from '@red/core';
import { erase } from '@red/gdpr';
import { applyTable, historise, knownNow, read } from '@red/historisation';
import { grant } from '@red/security-views';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openSharedEmbedded, scratchFolder, serverUrl, uniquePrefix } from './support/adapters.js';
import { administer, postgresTool } from './support/databases.js';
import { postgresBinaries, startLocalPostgres } from './support/local-postgres.js';
import {
  answersOf,
  asRole,
  customer,
  expectItWorks,
  expectTicketsWork,
  fillWarehouse,
  run,
  trackTickets,
} from './support/whole-warehouse.js';

async function newCluster() {
  const server = await startLocalPostgres(postgresBinaries(), ['fsync=off']);
  onTestFinished(() => server.stop());
  return administer(server.url);
}

async function dump(url, format) {
  const file = join(scratchFolder(), 'dump');
  await postgresTool('pg_dump', `--format=${format}`, `--file=${file}`, url);
  return (into) =>
    format === 'plain'
      ? postgresTool('psql', '-X', '--set=ON_ERROR_STOP=1', '--single-transaction', `--file=${file}`, into)
      : postgresTool('pg_restore', '--single-transaction', `--dbname=${into}`, file);
}

test("under a clock that is behind its last run, a warehouse keeps the answers for that run's knownAt", async () => {
  const [early, late] = ['early', 'late'].map((name) =>
    defineTable({ name, key: ['id'], columns: { id: 'text' } }),
  );
  const prefix = uniquePrefix();
  const before = await openSharedEmbedded(prefix);
  await historise(before, late, [{ id: 'A' }], { businessDate: '2025-03-01' });
  // The embedded engine reads this process's clock.
  vi.useFakeTimers({
    toFake: ['Date'],
    now: Date.now() + 3_600_000,
    shouldAdvanceTime: true,
    advanceTimeDelta: 1,
  });
  onTestFinished(() => void vi.useRealTimers());
  const { knownAt } = await historise(before, early, [{ id: 'A' }]);
  vi.useRealTimers();

  const after = await openSharedEmbedded(prefix);
  const next = await historise(after, late, [{ id: 'B' }], { businessDate: '2025-03-02' });
  expect(next.knownAt > knownAt).toBe(true);
  expect(await read(after, late, { knownAt })).toEqual([{ id: 'A' }]);
});

test.each(['a restore', 'a clock that is set back'])(
  'a token that is later than the last run keeps its answer after %s',
  async (cause) => {
    const table = defineTable({ name: 'item', key: ['id'], columns: { id: 'text' } });
    const prefix = uniquePrefix();
    const before = await openSharedEmbedded(prefix);
    await historise(before, table, [{ id: 'A' }], { businessDate: '2025-03-01' });
    vi.useFakeTimers({
      toFake: ['Date'],
      now: Date.now() + 3_600_000,
      shouldAdvanceTime: true,
      advanceTimeDelta: 1,
    });
    onTestFinished(() => void vi.useRealTimers());
    const knownAt = await knownNow(before);
    vi.useRealTimers();

    const after = cause === 'a restore' ? await openSharedEmbedded(prefix) : before;
    const next = await historise(after, table, [{ id: 'B' }], { businessDate: '2025-03-02' });
    expect(next.knownAt > knownAt).toBe(true);
    expect(await read(after, table, { knownAt })).toEqual([{ id: 'A' }]);
  },
);

describe.runIf(serverUrl && postgresBinaries())('a restored dump', () => {
  test('keeps everything working: plain in a new database, custom in a new cluster', async () => {
    const [server, cluster] = [administer(), await newCluster()];
    const [owner, reader] = [await server.role(), await server.role()];
    for (const name of [reader, owner]) await cluster.role(name);
    for (const each of [server, cluster]) await each.run(`grant ${reader} to ${owner}`);
    const url = await server.database(owner);
    const source = await server.open(url);
    const facts = await fillWarehouse(source, reader);
    const tickets = await trackTickets(source);
    const before = await answersOf(source, facts);

    for (const [format, place] of Object.entries({ plain: server, custom: cluster })) {
      const into = await place.database(owner);
      await (await dump(url, format))(into);
      const db = await place.open(into);
      await expectItWorks(db, facts, before);
      await expectTicketsWork(db, tickets);
    }
  });

  // A new cluster counts its OIDs from the start, so two restores give a table the same one.
  test('is known as one even where its tables have the OIDs that they had', async () => {
    const [server, first, second] = [administer(), await newCluster(), await newCluster()];
    const [reader, other] = [await server.role(), await server.role()];
    for (const name of [reader, other]) await first.role(name);
    for (const name of [other, reader]) await second.role(name);
    const urls = [await server.database(), await first.database(), await second.database()];

    const customer = defineTable({ name: 'customer', key: ['id'], columns: { id: 'text' } });
    const original = await server.open(urls[0]);
    await historise(original, customer, [{ id: 'C1' }]);
    await grant(original, { role: reader, table: customer });
    await run(original, 'create table public.note (id int primary key, a text, b text, c text)');
    await trackTable(original, 'public.note', { fields: false });
    await run(original, `insert into public.note values (1, 'a', 'b', 'c')`);
    await run(original, `update public.note set c = 'c2'`);

    await (await dump(urls[0], 'custom'))(urls[1]);
    const once = await first.open(urls[1]);
    await grant(once, { role: reader, table: customer });
    await run(once, 'alter table public.note drop a');
    await trackTable(once, 'public.note');

    await (await dump(urls[1], 'custom'))(urls[2]);
    const twice = await second.open(urls[2]);
    const oids = sql`select 'public.note'::regclass::oid as note, 'adm.access_grant'::regclass::oid as grants`;
    expect(await twice.query(oids)).toEqual(await once.query(oids));

    await run(twice, `update public.note set b = 'b2'`);
    const changes = await rowHistory(twice, 'public.note', { id: 1 });
    expect.soft(changes.map(({ after }) => [after.b, after.c].join())).toEqual(['b,c', 'b,c2', 'b2,c2']);
    expect(await asRole(twice, reader, sql`select id from psv.customer`)).toEqual([{ id: 'C1' }]);
  });

  test('does not take the table that has the OID of a dropped one for that', async () => {
    const server = administer();
    const url = await server.database();
    const db = await server.open(url);
    await applyTable(db, customer);
    await trackTickets(db);
    await run(
      db,
      `drop table public.ticket; create table public.heir (id int primary key, customer_id text, body text)`,
    );
    await run(db, `insert into public.heir values (1, 'C1', 'mine')`);
    const into = await server.database();
    await (await dump(url, 'custom'))(into);
    // The dump has the bare number, and whatever the restore creates may get it. This is how that would look.
    await run(
      await server.open(into),
      `update adm.tracked_table
       set shape = replace(shape::text, '"' || relation::oid || '-', '"' || 'public.heir'::regclass::oid || '-')::jsonb,
           relation = 'public.heir'`,
    );

    const restored = await server.open(into);
    expect.soft(await trackedTables(restored)).toEqual([]);
    await erase(restored, customer, { id: 'C1' });
    expect(await restored.query(sql`select body from public.heir`)).toEqual([{ body: 'mine' }]);
  });
});
