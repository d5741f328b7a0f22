import { cancelled, throwIfCancelled } from '../cancellation.js';
import { RedError } from '../red-error.js';
import { type Fragment, sql, withLiterals, withPlaceholders } from '../sql/fragment.js';
import type { SqlDatabase, SqlTransaction, TransactionOptions } from './database.js';
import { databaseError } from './database-error.js';
import type { Connection } from './driver.js';
import type { Guard } from './gate.js';
import { lockKey } from './lock-key.js';
import { withOutcomeHooks } from './outcome-hooks.js';
import { PendingCopies } from './pending-copies.js';

// Local to the transaction, so that they hold behind a pooler and leave a host's connection as it was.
const settings = `
  set local timezone = 'UTC';
  set local datestyle = 'ISO, YMD';
  set local extra_float_digits = 1;
  set local search_path = pg_catalog, pg_temp;
  set local client_min_messages = error;
  set local jit = off`;

const sendingsAhead = 3;

export function runSqlTransaction<T>(
  db: SqlDatabase,
  connection: Connection,
  guard: Guard,
  work: (tx: SqlTransaction) => Promise<T> | T,
  { signal, snapshot, keepSettings }: TransactionOptions,
): Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  let open = true;

  const pending = new PendingCopies();
  const sent: Promise<unknown>[] = [];

  function sendCopies(): void {
    for (const { target, format, chunks } of pending.take())
      chain(() => connection.copyIn(target, format, chunks));
  }

  function enqueue<Result>(operation: () => Promise<Result>): Promise<Result> {
    sendCopies();
    return chain(operation);
  }

  function chain<Result>(operation: () => Promise<Result>): Promise<Result> {
    const result = last.then(async () => {
      if (!open)
        throw new RedError('TRANSACTION_ENDED', 'This transaction has ended. Await all work inside it.');
      throwIfCancelled(signal);
      return operation().catch((error: unknown) => {
        throw signal?.aborted ? cancelled(signal) : databaseError(error);
      });
    });
    // A failure that nobody awaits comes out at the next operation, or at the commit.
    result.catch(() => {});
    last = result;
    return result;
  }

  const query = <Row>(statement: Fragment): Promise<Row[]> =>
    enqueue(() => connection.query(withPlaceholders(statement), statement.values)) as Promise<Row[]>;
  const script = (text: string): Promise<void> => enqueue(() => connection.script(text));
  const cancel = (): void => connection.cancel();

  return withOutcomeHooks(async (hooks) => {
    const tx: SqlTransaction = {
      kind: 'postgres',
      db,
      guard,
      ...hooks,
      query,
      script: (statements) => script(withLiterals(statements)),
      lock: (name) => script(withLiterals(sql`select pg_advisory_xact_lock(${lockKey(db, name)}::bigint)`)),
      copyIn: (target, rows) => {
        if (rows === '' || !pending.add(withLiterals(target), rows)) return;
        sendCopies();
        sent.push(last);
      },
      keepUp: async () => {
        await Promise.all(sent.splice(0, sent.length - sendingsAhead));
      },
      copyOut: (select, format = 'text') => enqueue(() => connection.copyOut(withLiterals(select), format)),
      settle: () => enqueue(async () => {}),
    };

    signal?.addEventListener('abort', cancel);
    try {
      const mode = snapshot ? 'repeatable read read only' : 'read committed';
      await script(`begin isolation level ${mode}; ${keepSettings ? '' : settings}`);
      const result = await work(tx);
      await tx.settle();
      // From here on a cancellation comes too late: it would leave the outcome unknown.
      signal?.removeEventListener('abort', cancel);
      await script('commit').catch((error: RedError) => {
        throw error.code === 'CONNECTION_FAILED' ? commitUnknown() : error;
      });
      return result;
    } catch (error) {
      open = false;
      await last.catch(() => {});
      // On a lost connection the server has rolled back already.
      await connection.script('rollback').catch(() => {});
      throw error;
    } finally {
      open = false;
      signal?.removeEventListener('abort', cancel);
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
