import { throwIfCancelled } from '../cancellation.js';
import type {
  Database,
  MemoryDatabase,
  SqlDatabase,
  Transaction,
  TransactionOptions,
} from '../database/database.js';
import { joinedHandle, outerHandle, type RunPart } from '../database/join-transaction.js';
import { checkDatabase } from '../database/transact.js';
import { clientHost, notAClient } from '../host/client-host.js';
import type { HostTransaction } from '../host/host-transaction.js';
import { runInSavepoint } from '../host/run-in-savepoint.js';
import { type LocalSettings, setInHost, setsInHost } from '../host/set-local.js';
import type { LockWaits } from '../locks/lock-waits.js';
import { restartOnLockWait, type Work } from '../locks/restart-on-lock-wait.js';
import { type Holder, PoolUsage } from '../pool/pool-usage.js';
import { asHost, type Host } from '../transaction/host.js';
import { runMemoryTransaction } from '../transaction/memory-transaction.js';

/** A transaction is like a pool of one connection, on which the calls of all its handles take turns. */
const turns = new WeakMap<object, PoolUsage>();
const acquire = async (): Promise<{ release(): void }> => ({ release() {} });

/**
 * A handle on which every RED function works inside an open transaction, and commits or rolls back with it. A call
 * that fails leaves the transaction usable. Making the handle sends nothing, so make one for each transaction.
 *
 * @example
 * await client.query('begin');
 * await historise(within(db, client), customer, rows);
 * await client.query('commit');
 */
export function within<Db extends Database>(db: Db, transaction: HostTransaction): Db {
  checkDatabase(db);
  const outer: Database = outerHandle(db);
  const hostOfCall = hostOf(outer, transaction);

  const run: RunPart = async (part, work, options) => {
    throwIfCancelled(options.signal);
    const host = hostOfCall();
    if (part.kind === 'memory')
      return inTurn(host, options, (holder) => runMemoryTransaction(part, holder, work, options, host.hooks));
    const attempt = <T>(each: Work<T>, waits?: LockWaits): Promise<T> =>
      inTurn(host, options, (holder, connection) =>
        runInSavepoint({ db: part, host, connection, holder, waits }, each, options),
      );
    return options.restartable && part.engine === 'server'
      ? restartOnLockWait(part, undefined, attempt, work, options)
      : attempt(work);
  };
  function set(settings: LocalSettings): Promise<void> {
    const host = hostOfCall();
    return inTurn(host, {}, (_holder, connection) => setInHost(outer, host, connection, settings));
  }
  return Object.assign(joinedHandle(outer, run, true) as Db, { [setsInHost]: set });
}

function hostOf(db: MemoryDatabase | SqlDatabase, transaction: HostTransaction): () => Host {
  if (Object(transaction) !== transaction) throw notAClient('The transaction is missing');
  if (transaction instanceof Promise) throw notAClient('The client is still a promise');
  const own: Host | undefined = Reflect.get(transaction, asHost);
  if (!own) {
    if (db.kind === 'postgres' && db.engine === 'server') return clientHost(db, transaction);
    throw notAClient("A folder or a database in memory has no transactions but RED's own");
  }
  const other = outerHandle((transaction as Transaction).db);
  const fits =
    db.kind === 'postgres' && other.kind === 'postgres' ? db.engine === other.engine : db === other;
  if (!fits) throw notAClient('The transaction is one of another database');
  return () => own;
}

function inTurn<Lent, T>(
  host: Host<Lent>,
  options: TransactionOptions,
  use: (holder: Holder, lent: Lent) => Promise<T>,
): Promise<T> {
  const queue = turns.get(host.identity) ?? new PoolUsage(1);
  turns.set(host.identity, queue);
  return queue.use({ handle: host, options, acquire }, (_turn, holder) =>
    host.lend(holder, (lent) => use(holder, lent)),
  );
}
