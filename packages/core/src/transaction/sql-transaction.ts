import { allowLateAwait } from '../allow-late-await.js';
import type { SqlDatabase, SqlTransaction, TransactionOptions } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import { type Connection, cancelOnAbort } from '../driver/driver.js';
import { advisoryLock, type LockWaits, lockKey, sharedLock } from '../locks/lock-waits.js';
import type { Holder } from '../pool/pool-usage.js';
import { RedError } from '../red-error.js';
import { checkFragment, type Fragment, join, raw, withLiterals } from '../sql/fragment.js';
import { withOutcomeHooks } from './outcome-hooks.js';
import { PendingCopies } from './pending-copies.js';
import { Pipeline } from './pipeline.js';
import { transactionSettings } from './settings.js';

/** `keepUp` waits while more full buffers than this are on their way to Postgres. */
const maxCopiesInFlight = 3;

export function runSqlTransaction<T>(
  db: SqlDatabase,
  connection: Connection,
  holder: Holder,
  work: (tx: SqlTransaction) => Promise<T> | T,
  { signal, snapshot, keepSettings }: TransactionOptions,
  waits?: LockWaits,
): Promise<T> {
  const pipeline = new Pipeline(connection, holder, signal);
  const pending = new PendingCopies();
  const sent: Promise<unknown>[] = [];

  function sendCopies(): Promise<void> | undefined {
    return pending
      .take()
      .map(({ target, format, chunks }) => pipeline.run(() => connection.copyIn(target, format, chunks)))
      .at(-1);
  }

  function enqueue<Result>(operation: () => Promise<Result>): Promise<Result> {
    sendCopies();
    return pipeline.run(operation);
  }

  function query<Row>(statement: Fragment): Promise<Row[]> {
    checkFragment(statement);
    sendCopies();
    return pipeline.query(statement) as Promise<Row[]>;
  }

  return withOutcomeHooks(async (hooks) => {
    const tx: SqlTransaction = {
      kind: 'postgres',
      db,
      guard: holder.guard,
      ...hooks,
      query,
      script: (statements) => {
        const text = withLiterals(statements);
        return enqueue(() => connection.script(text));
      },
      lock: (name, { shared = false } = {}) => {
        const key = lockKey(db, name);
        holder.locks.add(key);
        if (shared) return allowLateAwait(query(sharedLock(key)).then(() => {}));
        return allowLateAwait((waits?.lock(tx, key) ?? query(advisoryLock(key))).then(() => {}));
      },
      limitLockWaits: () => waits?.limitAll(tx),
      copyIn: (target, rows) => {
        if (rows !== '' && pending.add(withLiterals(target), rows)) sent.push(sendCopies() as Promise<void>);
      },
      keepUp: async () => {
        await Promise.all(sent.splice(0, sent.length - maxCopiesInFlight));
      },
      copyOut: (select, format = 'text') => {
        const parts: Buffer[] = [];
        const copied = enqueue(() =>
          connection.copyOut(withLiterals(select), format, (part) => parts.push(part)),
        );
        return allowLateAwait(copied.then(() => Buffer.concat(parts)));
      },
      copyOutInParts: (select, take) => enqueue(() => connection.copyOut(withLiterals(select), 'text', take)),
      settle: () => enqueue(async () => {}),
    };

    const stopCancelling = cancelOnAbort(connection, signal);
    try {
      const begin = raw(`begin isolation level ${snapshot ? 'repeatable read read only' : 'read committed'}`);
      const opening = keepSettings ? [begin] : [begin, ...transactionSettings];
      // A script is cheaper, but a batch shares its round trip with the work's first queries.
      if (connection.pipelines) opening.forEach(query);
      else tx.script(join(opening, '; '));
      const result = await work(tx);
      await tx.settle();
      // Work that nobody awaited may have queued more meanwhile, and a failure there must stop the commit too.
      sendCopies();
      await pipeline.close();
      // From here on a cancellation comes too late: it would leave the outcome unknown.
      stopCancelling();
      await connection.script('commit').catch((failure: unknown) => {
        const error = databaseError(failure);
        throw error.code === 'CONNECTION_FAILED' ? commitUnknown() : error;
      });
      return result;
    } catch (error) {
      const failure = await pipeline.close().catch((first: unknown) => first);
      stopCancelling();
      // On a lost connection the server has rolled back already.
      await connection.script('rollback').catch(() => {});
      waits?.failedWith(failure);
      throw error;
    }
  });
}

function commitUnknown(): RedError {
  return new RedError(
    'COMMIT_UNKNOWN',
    'The connection to Postgres was lost during the commit, so the work is either wholly done or not at all. ' +
      'Look before you try again; the run log shows it for every run.',
  );
}
