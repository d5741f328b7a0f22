import { connect } from '@red/core';
import postgres from 'postgres';
import { expect, onTestFinished } from 'vitest';
import { citusUrl, ownDatabase } from '../support/adapters.js';
import { inDatabase, locally, onWorker, runOn, workerUrls } from '../support/citus-database.js';

export function session(url) {
  const client = postgres(url, { max: 1, onnotice: () => {} });
  onTestFinished(() => client.end({ timeout: 0 }));
  return client;
}

/** A warehouse in a database of its own, so that other tests do not notice what happens to its workers. */
export async function openCluster() {
  const url = await ownDatabase();
  const name = new URL(url).pathname.slice(1);
  const db = await connect(url);
  onTestFinished(() => db.close());
  const workers = await workerUrls(url);
  const beside = (worker, ...statements) =>
    runOn(inDatabase(worker, new URL(citusUrl).pathname.slice(1)), locally, ...statements);

  /** To this database the worker is as if stopped: its sessions end, and it takes no new ones. Gives the way back. */
  async function stop(worker) {
    await beside(
      worker,
      `alter database ${name} allow_connections false`,
      `select pg_terminate_backend(pid, 10000) from pg_stat_activity where datname = '${name}' and backend_type = 'client backend'`,
    );
    return () => beside(worker, `alter database ${name} allow_connections true`);
  }

  /** A transaction that has added to this worker's part of `psa.item` cannot prepare until the result is called. */
  async function holdPrepare(worker) {
    const shards = await onWorker(
      worker,
      `select oid::regclass as shard from pg_class where relname ~ '^item_[0-9]+$' and relnamespace = 'psa'::regnamespace`,
    );
    await onWorker(
      worker,
      locally,
      `create function public.wait() returns trigger language plpgsql
       as 'begin perform pg_advisory_xact_lock_shared(1); return null; end'`,
      ...shards.map(
        ({ shard }) =>
          `create constraint trigger wait after insert on ${shard} initially deferred for each row execute function public.wait()`,
      ),
    );
    const gate = session(worker);
    await gate`select pg_advisory_lock(1)`;
    return () => gate`select pg_advisory_unlock(1)`;
  }

  /**
   * Runs a change of `psa.item` that commits on the coordinator and the second worker, while the first is left with a
   * prepared transaction. Gives its result, and the function that lets Citus finish it.
   */
  async function leaveInDoubt(change) {
    const [first, second] = workers;
    const recovery = session(url);
    // Recovery runs one at a time, so this keeps Citus's own away.
    await recovery.unsafe('begin; select recover_prepared_transactions()');
    const release = await holdPrepare(second);

    const changed = change();
    const count = async (from) => (await runOn(first, `select 1 from ${from}`)).length;
    const prepared = () => count(`pg_prepared_xacts where database = '${name}'`);
    const writing = () =>
      count(
        `pg_stat_activity where datname = '${name}' and state <> 'idle' and application_name like 'citus_internal%'`,
      );
    await expect
      .poll(async () => (await prepared()) > 0 && (await writing()) === 0, { timeout: 60_000 })
      .toBe(true);
    const restart = await stop(first);
    await release();
    const result = await changed;
    await restart();
    expect(await prepared()).toBeGreaterThan(0);
    return {
      result,
      recover: () => recovery.end().then(() => runOn(url, 'select recover_prepared_transactions()')),
    };
  }

  return { db, url, workers, stop, leaveInDoubt };
}
