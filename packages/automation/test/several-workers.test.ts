import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { apply, defineWarehouse, jobLog, onRunCommitted, runJobs } from '@red/automation';
import { connect, sql } from '@red/core';
import { read } from '@red/historisation';
import { findRuns, withRun, withRunTransaction } from '@red/registry';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { onServer, ownerUrl, scratchFolder, serverUrl } from '../../../test/support/adapters.js';
import { bundleChild } from '../../../test/support/bundle-child.js';
import { runOn } from '../../../test/support/citus-database.js';
import { deferred } from '../../../test/support/deferred.js';
import { pgbouncer, startLocalPgBouncer } from '../../../test/support/local-pgbouncer.js';
import { isAvailable } from '../../../test/support/local-server.js';
import { parcel, sharedWarehouse } from './support/shared-warehouse.js';
import { dropFile, eventually, item, landing, working } from './support/shop.js';

const prefixOf = (db) => db.schema('adm').replace('adm', '');

async function secondHandle(db, target = ownerUrl) {
  const other = await connect(target, { prefix: prefixOf(db) });
  onTestFinished(() => other.close());
  return other;
}

onServer('several workers', (open) => {
  test('load each of 100 dropped files exactly once, although one of three is killed midway', {
    timeout: 300_000,
  }, async () => {
    const [db, folder] = [await open(), scratchFolder()];
    const told = [];
    const subscription = await onRunCommitted(db, ({ file }) => told.push(file.name));
    const script = await bundleChild(new URL('./support/worker.child.ts', import.meta.url));
    const children = [1, 2, 3].map(() => {
      const child = spawn(process.execPath, [script, ownerUrl, prefixOf(db), folder], {
        stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      });
      onTestFinished(() => void child.kill('SIGKILL'));
      return { child, ready: once(child, 'message'), exited: once(child, 'exit') };
    });
    await Promise.all(children.map(({ ready }) => ready));

    const names = Array.from({ length: 100 }, (_, id) => `parcel_${id}.csv`);
    for (const [id, name] of names.entries()) dropFile(folder, name, `id\n${id}\n`);
    // On a slow machine all of them may take longer than one wait lasts.
    for (let count = 20; count <= 100; count += 20)
      await eventually(() => expect(told.length).toBeGreaterThanOrEqual(count));
    for (const { child } of children) if (child.connected) child.disconnect();
    const exits = await Promise.all(children.map(({ exited }) => exited));
    await subscription.stop();

    expect(exits.map(([code, signal]) => signal ?? code).sort()).toEqual([0, 0, 'SIGKILL']);
    expect(told.sort()).toEqual(names.sort());
    expect(await read(db, parcel)).toHaveLength(100);
    const runs = await findRuns(db);
    expect(runs.filter(({ status }) => status !== 'done').map(({ status }) => status)).toEqual(['failed']);
    expect((await jobLog(db)).flatMap(({ error }) => error?.code ?? [])).toEqual(['WORKER_DIED']);
    expect((await runJobs(db, sharedWarehouse(folder))).jobs[0]).toMatchObject({ status: 'idle', loads: [] });
  });

  test('run each scheduled time of a job once, never side by side, also on a pool of one connection and through a pooler', async () => {
    const db = await open();
    const pooler = isAvailable('PgBouncer', pgbouncer) ? await startLocalPgBouncer(ownerUrl) : undefined;
    onTestFinished(() => pooler?.stop());
    const pool = postgres(ownerUrl, { max: 1, onnotice: () => {} });
    onTestFinished(() => pool.end());
    const dueTimes = [];
    async function run({ db }) {
      const [{ claim }] = await db.query(sql`select claim from ${db.name('adm', 'job')} where name = 'tick'`);
      dueTimes.push(JSON.parse(claim).dueSince);
    }
    const warehouse = defineWarehouse({ tables: [], jobs: { tick: { schedule: '30ms', run } } });
    const handles = [db, await secondHandle(db), await secondHandle(db, pool)];
    if (pooler) handles.push(await secondHandle(db, pooler.url));
    const workers = await Promise.all(handles.map((each) => working(each, warehouse)));
    await eventually(() => expect(dueTimes.length).toBeGreaterThan(10));
    await Promise.all(workers.map(({ stop }) => stop()));
    expect(dueTimes).toEqual([...new Set(dueTimes)].sort());
    expect(await jobLog(db, { job: 'tick' })).toHaveLength(dueTimes.length);
  });

  test('take over from one on another machine that fell silent, which then loses its job', async () => {
    const db = await open();
    const started = deferred();
    let calls = 0;
    async function run({ signal }) {
      if (++calls > 1) return;
      started.resolve();
      await once(signal, 'abort');
      signal.throwIfAborted();
    }
    const warehouse = defineWarehouse({ tables: [], jobs: { long: { schedule: '1d', run } } });
    const first = await working(db, warehouse, { takeoverAfter: 300 });
    await started.promise;
    // As the row is once a worker elsewhere has leased the job, and has died in turn.
    const elsewhere = JSON.stringify({ id: 'other', host: 'elsewhere', until: 0 });
    await db.transaction(async (tx) => {
      await tx.lock('automation jobs');
      await tx.query(
        sql`update ${db.name('adm', 'job')} set claim = claim || ${elsewhere}::jsonb where name = 'long'`,
      );
    });
    await eventually(() =>
      expect(first.outcomes.map(({ status }) => status).sort()).toEqual(['cancelled', 'done']),
    );
    expect(await jobLog(db)).toContainEqual(
      expect.objectContaining({ worker: `elsewhere:${process.pid}`, status: 'failed' }),
    );
  });

  test('go on after losing their connections', async () => {
    const db = await open();
    const name = `worker ${prefixOf(db)}`;
    const pool = postgres(ownerUrl, { connection: { application_name: name }, onnotice: () => {} });
    onTestFinished(() => pool.end());
    const { warehouse, folder } = landing({ mode: 'delta', retryDelay: 10, retries: 10 });
    const worker = await working(await secondHandle(db, pool), warehouse, { takeoverAfter: '2s' });
    for (let day = 1; day <= 5; day++) {
      // A file whose load is cut off three times would be set aside.
      await eventually(async () => expect((await read(db, item)).length).toBeGreaterThanOrEqual(day - 2));
      dropFile(folder, `2026-03-0${day}.csv`, `id,units\ntea${day},1\n`);
      await setTimeout(30 * day);
      await runOn(
        serverUrl,
        `select pg_terminate_backend(pid, 60000) from pg_stat_activity where application_name = '${name}'`,
      );
    }
    await eventually(async () => expect(await read(db, item)).toHaveLength(5));
    await worker.stop();
    expect(await findRuns(db, { status: 'done' })).toHaveLength(5);
  });

  test('set aside a file at which three of them have died', async () => {
    const [db, { warehouse, drop }] = [await open(), landing()];
    await apply(db, warehouse);
    drop('2026-03-01.csv', '"');
    await runJobs(db, warehouse);
    await db.query(sql`update ${db.name('adm', 'landed_file')} set status = 'loading', attempts = 3`);
    drop('2026-03-02.csv', 'tea,1');
    expect((await runJobs(db, warehouse)).jobs[0].loads).toMatchObject([
      { error: { code: 'WORKER_DIED' } },
      { status: 'done' },
    ]);
  });

  test('a subscriber misses no run that commits after a later one', async () => {
    const db = await open();
    const [told, working, release] = [[], deferred(), deferred()];
    const subscription = await onRunCommitted(await secondHandle(db), ({ kind }) => told.push(kind));
    const slow = withRunTransaction(db, { kind: 'slow' }, async (_, tx) => {
      await tx.query(sql`select pg_current_xact_id()`);
      working.resolve();
      await release.promise;
    });
    await working.promise;
    await withRun(db, { kind: 'quick' }, () => {});
    await eventually(() => expect(told).toEqual(['quick']));
    release.resolve();
    await slow;
    await subscription.stop();
    expect(told).toEqual(['quick', 'slow']);
  });
});
