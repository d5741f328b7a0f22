import { copyWarehouse } from '@red/automation';
import { connect, sql, within } from '@red/core';
import { mirror, mirrorStatus, removeMirror } from '@red/mirror';
import { findRuns, runLog } from '@red/registry';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { onEveryAdapter, openMemory, ownDatabase, serverUrl } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { canMirror, catchUp, follow, rowsOf, timelineOf, useSourceServer } from './support/source.js';

const openSource = useSourceServer();

const counters = 'create table counters (id int primary key, n int); insert into counters values (1, 0)';
const count = (source, n) => source.run(`update counters set n = ${n}`);
const counted = (db) => timelineOf(db, 'counters', 1, 'n');
const leftInSource = (source) =>
  source.run(
    'select slot_name from pg_replication_slots where database = current_database() union all select pubname from pg_publication',
  );

async function gaps(db) {
  const logs = await Promise.all((await findRuns(db, {})).map(({ id }) => runLog(db, { run: id })));
  return logs.flat().filter(({ code }) => code === 'MIRROR_GAP');
}

async function connected(url, options) {
  const db = await connect(url, options);
  onTestFinished(() => db.close());
  return db;
}

/** Keeps a transaction that has written open in the source. The result commits it. */
async function openTransaction(source, statement) {
  const [begun, ending] = [deferred(), deferred()];
  const ended = source.sql.begin((tx) =>
    tx
      .unsafe(statement)
      .then(() => begun.resolve())
      .then(() => ending.promise),
  );
  await begun.promise;
  return () => Promise.all([ending.resolve(), ended]);
}

describe.runIf(canMirror)('a mirror', () => {
  onEveryAdapter('and its slot', (open) => {
    test('takes a new snapshot when the slot is lost or removed, and logs the gap', async () => {
      const [db, source] = [await open(), await openSource(counters)];
      const { slot } = await catchUp(db, source);
      await count(source, 1);
      await expect.poll(() => source.run(`select pg_drop_replication_slot('${slot}')`)).toBeDefined();
      await count(source, 2);
      expect(await mirrorStatus(db, { url: source.url })).toMatchObject([
        { state: 'failed', reason: expect.stringMatching(/slot is lost/) },
      ]);
      expect((await catchUp(db, source)).notices).toEqual([(await gaps(db))[0].message]);

      expect(await removeMirror(db, source.url)).toEqual({ mirror: source.name, slot, isSameServer: true });
      expect([await leftInSource(source), await mirrorStatus(db)]).toEqual([[], []]);
      await expect(removeMirror(db, source.url)).rejects.toMatchObject({ code: 'MIRROR_NOT_FOUND' });
      await count(source, 3);
      await catchUp(db, source);
      expect(await counted(db)).toEqual([0, 2, 3]);
      expect(await gaps(db)).toHaveLength(2);
    });
  });

  test('notices a publication that is dropped or changed under it', async () => {
    const [db, source] = [await openMemory(), await openSource(counters)];
    await follow(db, source);
    const [{ slot }] = await mirrorStatus(db);
    await source.run(
      `alter publication ${slot} drop table counters; update counters set n = 1; alter publication ${slot} add table counters`,
    );
    await expect.poll(() => counted(db)).toEqual([0, 1]);
    await source.run(`drop publication ${slot}`, 'update counters set n = 2');
    await expect.poll(() => counted(db)).toEqual([0, 1, 2]);
    expect((await gaps(db)).map(({ message }) => message).sort()).toEqual([
      expect.stringMatching(/^The mirror had no slot/),
      expect.stringMatching(/^The source of table "counters" was not followed/),
    ]);
  });

  test('works in the database that it mirrors, where it stores nothing and confirms the slot while the tables are idle', async () => {
    const source = await openSource(`${counters}; create table noise (n int)`);
    const db = await connected(source.url);
    const running = await follow(db, source);
    await count(source, 1);
    await expect.poll(() => source.run('select n from psb.counters')).toEqual([{ n: 1 }]);
    const runs = await findRuns(db, {});

    const [{ end }] = await source.run(
      'insert into noise select generate_series(1, 1000)',
      'select pg_current_wal_lsn()::text as end',
    );
    const confirmed = `
      select confirmed_flush_lsn >= '${end}' as far, confirmed_flush_lsn <= position as stored
      from pg_replication_slots, adm.mirror where database = current_database()`;
    await expect.poll(() => source.run(confirmed)).toEqual([{ far: true, stored: true }]);
    expect(await findRuns(db, {})).toEqual(runs);
    await expect
      .poll(() => mirrorStatus(db))
      .toMatchObject([{ state: 'up to date', isRunning: true, lagSeconds: 0, tables: ['counters'] }]);
    await expect(catchUp(db, source, { name: 'own', schemas: ['psa'] })).rejects.toThrow(
      /no schema "psa" that can be mirrored. It has: public/,
    );
    await expect(catchUp(db, source)).rejects.toMatchObject({ code: 'MIRROR_RUNNING' });
    expect(await running.stop()).toMatchObject({ isRunning: false });
    await source.sql.begin((tx) =>
      expect(mirror(within(db, tx), source.url)).rejects.toThrow(/commits by itself/),
    );
  });

  test('notices a warehouse that is older than its slot, and gives a copy of it a slot of its own', async () => {
    const source = await openSource(counters);
    const db = await connected(await ownDatabase());
    await catchUp(db, source);
    const copy = await connected(await ownDatabase());
    await copyWarehouse(db, copy);
    const [{ position }] = await db.query(sql`select position from adm.mirror`);
    await count(source, 1);
    const slots = [(await catchUp(copy, source)).slot, (await catchUp(db, source)).slot];
    expect([new Set(slots).size, (await gaps(copy)).length, (await gaps(db)).length]).toEqual([2, 1, 0]);

    await db.query(sql`update adm.mirror set position = ${position}`);
    expect((await catchUp(db, source)).snapshots).toEqual(['counters']);
    expect([await counted(db), (await gaps(db)).length]).toEqual([[0, 1], 1]);
  });

  test('is red when it has stopped for too long, holds too much WAL, or has failed', async () => {
    const [db, source] = [await openMemory(), await openSource(`${counters}; create table noise (n int)`)];
    await catchUp(db, source, { maxWalMegabytes: 1 });
    await source.run('insert into noise select generate_series(1, 40000)');
    expect(await mirrorStatus(db, { url: source.url })).toMatchObject([
      {
        state: 'behind',
        reason: expect.stringMatching(/keeps \d+ MB of WAL.*Start the mirror, or remove it/),
      },
    ]);
    expect(await catchUp(db, source, { maxWalMegabytes: 1000 })).toMatchObject({
      state: 'up to date',
      lagSeconds: 0,
    });
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 301_000);
    const later = await mirrorStatus(db).finally(() => clock.mockRestore());
    expect(later).toMatchObject([
      { state: 'behind', isRunning: false, reason: expect.stringMatching(/not running/) },
    ]);

    await source.run('alter table counters drop constraint counters_pkey, add primary key (n)');
    const { message } = await catchUp(db, source).catch((error) => error);
    expect(await mirrorStatus(db)).toMatchObject([{ state: 'failed', reason: message }]);
  });

  test('names every missing privilege with its fix before it changes anything, and needs no more than those', async () => {
    const source = await openSource(`${counters}; alter table counters enable row level security`);
    const [login, owner] = [`${source.name}_login`, `${source.name}_owner`];
    await source.run(
      `create role ${login} login; create role ${owner}; alter table counters owner to ${owner}`,
    );
    const asLogin = { url: source.url.replace('postgres@', `${login}@`) };
    const db = await openMemory();
    const { code, message } = await catchUp(db, asLogin).catch((error) => error);
    expect([code, await leftInSource(source), await mirrorStatus(db)]).toEqual(['MIRROR_BLOCKED', [], []]);
    const fixes = [...message.matchAll(/Run ((?:ALTER|GRANT) .*?)(?:, |\. )/g)].map(([, fix]) => fix);
    expect(fixes).toHaveLength(5);

    await source.run(...fixes);
    await catchUp(db, asLogin);
    await count(source, 1);
    await source.run('create table foreign_table (id int primary key)');
    expect(await catchUp(db, asLogin)).toMatchObject({
      state: 'incomplete',
      leftOut: [{ table: 'public.foreign_table' }],
    });
    expect(await counted(db)).toEqual([0, 1]);
  });

  test("uses an owner's publication with a login that owns nothing, and leaves it as it is", async () => {
    const source = await openSource(`${counters}; create publication "Ours" for table counters`);
    const login = `${source.name}_login`;
    await source.run(`create role ${login} login replication; grant select on counters to ${login}`);
    const asLogin = { url: source.url.replace('postgres@', `${login}@`) };
    const db = await openMemory();
    const { message } = await catchUp(db, asLogin, { publication: 'Ours' }).catch((error) => error);
    await source.run(/Run (ALTER PUBLICATION .*\))/.exec(message)[1]);
    await catchUp(db, asLogin, { publication: 'Ours' });
    await count(source, 1);
    await catchUp(db, asLogin);
    expect(await counted(db)).toEqual([0, 1]);
    await source.run('alter publication "Ours" drop table counters');
    expect(await catchUp(db, asLogin)).toMatchObject({ state: 'incomplete', tables: [] });
    await removeMirror(db, asLogin.url);
    expect(await leftInSource(source)).toEqual([{ slot_name: 'Ours' }]);
  });

  test.runIf(serverUrl)(
    'names wal_level, and refuses another server under the name of a mirror',
    async () => {
      const [db, source] = [await openMemory(), await openSource(counters)];
      await expect(mirror(db, await ownDatabase())).rejects.toThrow(
        /wal_level is \w+. Run ALTER SYSTEM SET wal_level = logical/,
      );
      await catchUp(db, source, { name: 'shop' });
      await expect(catchUp(db, await openSource(counters), { name: 'shop' })).rejects.toThrow(
        /follows the database .* option name/,
      );
      const refused = await mirror(db, source.url.replace('postgres@', 'nobody:hunter2@')).catch(
        (error) => error,
      );
      expect(refused.code).toBe('SOURCE_FAILED');
      expect(JSON.stringify([refused.message, refused.details, refused.cause])).not.toContain('hunter2');
    },
  );

  test('leaves nothing in the source if it is stopped before its first snapshot', async () => {
    const [db, source] = [await openMemory(), await openSource(counters)];
    const commit = await openTransaction(source, 'update counters set n = 1');
    const stopping = new AbortController();
    const ended = mirror(db, source.url, { once: true, signal: stopping.signal });
    await expect.poll(() => leftInSource(source)).toHaveLength(2);
    stopping.abort();
    await expect(ended).rejects.toMatchObject({ code: 'CANCELLED' });
    expect([await leftInSource(source), await mirrorStatus(db)]).toEqual([[], []]);
    await commit();
  });

  test('goes on with its tables while an open transaction keeps a new table from its snapshot', async () => {
    const [db, source] = [await openMemory(), await openSource(`${counters}; create table noise (n int)`)];
    await follow(db, source);
    const commit = await openTransaction(source, 'insert into noise values (1)');
    await source.run('create table later (id int primary key); insert into later values (1)');
    await expect
      .poll(() => source.run("select 1 from pg_publication_tables where tablename = 'later'"))
      .toHaveLength(1);
    await count(source, 1);
    await expect.poll(() => counted(db)).toEqual([0, 1]);
    expect(await rowsOf(db, 'later')).toBeUndefined();
    await commit();
    await expect.poll(() => rowsOf(db, 'later')).toEqual([{ id: 1 }]);
  });

  test('does not come back after it was removed while it had no connection', async () => {
    const [db, source] = [await openMemory(), await openSource(counters)];
    const login = `${source.name}_login`;
    await source.run(`create role ${login} login superuser`);
    const running = await follow(db, { url: source.url.replace('postgres@', `${login}@`) });
    await source.run(
      `alter role ${login} nosuperuser replication connection limit 0`,
      `select pg_terminate_backend(pid) from pg_stat_activity where usename = '${login}'`,
    );
    await removeMirror(db, source.url);
    await source.run(`alter role ${login} superuser`);
    await expect(running.ended).rejects.toThrow(/has removed it/);
    expect(await leftInSource(source)).toEqual([]);
  });

  test('refuses a source whose commits would wait for it', async () => {
    const source = await openSource(counters);
    const standbys = (names) =>
      source.run(`alter system set synchronous_standby_names = '${names}'`, 'select pg_reload_conf()');
    await standbys('*');
    const refused = await catchUp(await openMemory(), source).catch((error) => error);
    await standbys('');
    expect(refused.message).toMatch(/synchronous_standby_names has \*.*by name/);
  });

  test('notices a source that has been put back to an earlier state, also once its WAL is as long again', async () => {
    const [db, source] = [await openMemory(), await openSource(`${counters}; create table noise (n int)`)];
    await catchUp(db, source);
    const restore = await source.server.backUp();
    for (const [round, noise] of [0, 9000].entries()) {
      await expect
        .poll(() =>
          source.run('insert into noise select generate_series(1, 3000); update counters set n = -1'),
        )
        .toBeDefined();
      await catchUp(db, source);
      await restore();
      await expect.poll(() => count(source, round + 1)).toBeDefined();
      await source.run(`insert into noise select generate_series(1, ${noise})`);
      await catchUp(db, source);
    }
    expect([await counted(db), (await gaps(db)).length]).toEqual([[0, -1, 1, -1, 2], 2]);
  });

  test('takes over a hundred tables in one transaction', async () => {
    const source = await openSource(
      Array.from({ length: 101 }, (_, number) => `create table t${number} (id int primary key)`).join(';'),
    );
    expect((await catchUp(await connected(source.url), source)).snapshots).toHaveLength(101);
  });

  test('lets the source shut down, and goes on after its restart', async () => {
    const [db, source] = [await openMemory(), await openSource(counters)];
    const running = await follow(db, source);
    await count(source, 1);
    await source.server.restart();
    await expect.poll(() => count(source, 2)).toEqual([]);
    await expect.poll(() => counted(db)).toEqual([0, 1, 2]);
    expect(running.events.filter(({ type }) => type === 'snapshot')).toHaveLength(1);
  });
});
