import { setTimeout } from 'node:timers/promises';
import { unlessCancelled } from '../cancellation.js';
import type { SqlDatabase, SqlTransaction, TransactionOptions } from '../database/database.js';
import { enclosingHolders, maxWaitSeconds, type PoolUsage } from '../pool/pool-usage.js';
import { RedError } from '../red-error.js';
import { raw } from '../sql/fragment.js';
import {
  type Blocker,
  changeTimedOut,
  interruptAutovacuum,
  possibleBlockers,
  watchBlockers,
} from './lock-blockers.js';
import type { LockRequest } from './lock-gates.js';
import { LockWaits } from './lock-waits.js';

export type Work<T> = (tx: SqlTransaction) => Promise<T> | T;

/**
 * Runs a restartable transaction, and starts it again whenever it has waited too long for a lock. Between attempts it
 * holds no connection, and is not in Postgres's queue for the lock, where it would block the readers behind it.
 */
export function restartOnLockWait<T>(
  db: SqlDatabase,
  pool: PoolUsage | undefined,
  transaction: (work: Work<T>, waits: LockWaits) => Promise<T>,
  work: Work<T>,
  { signal, queueFor = [] }: TransactionOptions,
): Promise<T> {
  const started = Date.now();
  const callers = enclosingHolders();
  const queues = db.slot('core/lock queues', () => new Map<string, Promise<void>>());

  /** Queues this process's writers by their locks, in order, so that only the first in each queue holds a connection. */
  function inTurn<R>([name, ...others]: readonly string[], run: () => Promise<R>): Promise<R> {
    // A call from inside a transaction must not queue behind writers that wait for that transaction.
    if (name === undefined || callers.length > 0) return run();
    const earlier = queues.get(name) ?? Promise.resolve();
    const result = unlessCancelled(earlier, signal).then(() => inTurn(others, run));
    const last: Promise<void> = Promise.allSettled([earlier, result]).then(() => {
      if (queues.get(name) === last) queues.delete(name);
    });
    queues.set(name, last);
    return result;
  }

  let blockers: Blocker[] | undefined;
  let ddlTimeouts = 0;
  let firstDdlTimeout: number | undefined;
  let configuredTimeout: number | undefined;

  async function attempt(first: readonly LockRequest[]): Promise<{ value: T } | { waits: LockWaits }> {
    let stopWatching = (): void => {};
    const watch = (pid: string): void => {
      stopWatching = watchBlockers(db, pid, (found) => {
        blockers = found;
      });
    };
    const waits = new LockWaits({
      pool,
      ddlMilliseconds: Math.min(100 * 2 ** ddlTimeouts, 400),
      onDdl: ddlTimeouts > 0 ? watch : undefined,
    });
    try {
      const afterLocks: Work<T> = (tx) => waits.takeFirst(tx, first).then(() => work(tx));
      return { value: await transaction(first.length > 0 ? afterLocks : work, waits) };
    } catch (error) {
      if (!waits.timedOut || signal?.aborted) throw error;
      configuredTimeout ??= await lockTimeoutOf(db);
      if (waits.missed.length === 0) await afterDdlTimeout();
      else if (configuredTimeout > 0 && Date.now() - started >= configuredTimeout) throw error;
      else refuseWaitingForCaller(waits.missed);
      return { waits };
    } finally {
      stopWatching();
    }
  }

  async function afterDdlTimeout(): Promise<void> {
    firstDdlTimeout ??= Date.now();
    // The first attempt nearly always succeeds, so its blockers were not looked up.
    if (ddlTimeouts++ === 0) return;
    const limit = configuredTimeout || maxWaitSeconds * 1000;
    const named = blockers ?? (await possibleBlockers(db));
    if (Date.now() - firstDdlTimeout >= limit) throw changeTimedOut(limit / 1000, named, Boolean(blockers));
    await interruptAutovacuum(db, named, signal);
  }

  function refuseWaitingForCaller(missed: readonly bigint[]): void {
    const isHeld = callers.some(({ ended, locks }) => !ended && missed.some((key) => locks.has(key)));
    if (Date.now() - started < maxWaitSeconds * 1000 || !(isHeld || pool?.hasStuckHolderOf(missed))) return;
    throw new RedError(
      'DATABASE_BUSY',
      'This call needs a lock, and the transaction that holds it seems to wait for this call. Nothing was changed. ' +
        'Use the transaction that was passed in, or make this call before or after it.',
    );
  }

  return inTurn(queueFor, async () => {
    let outcome = await attempt([]);
    let first: LockRequest[] = [];
    for (let restarts = 0; 'waits' in outcome; ) {
      const { requested, missed } = outcome.waits;
      if (missed.length > 0) first = [...requested];
      const pause = Math.min(100 * 2 ** restarts++, 1000) * (0.5 + Math.random() / 2);
      // Transactions that missed the same locks retry one at a time.
      outcome = await inTurn(missed.length > 0 ? [missed.join()] : [], async () => {
        await unlessCancelled(setTimeout(pause), signal);
        return attempt(first);
      });
    }
    return outcome.value;
  });
}

/** The `lock_timeout` that the server or the role has set, in milliseconds, or 0. */
async function lockTimeoutOf(db: SqlDatabase): Promise<number> {
  const [row] = await db.query(raw(`select setting from pg_catalog.pg_settings where name = 'lock_timeout'`));
  return Number(row?.setting);
}
