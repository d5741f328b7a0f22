import type { SqlDatabase, SqlTransaction, TransactionOptions } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import { type Connection, cancelOnAbort } from '../driver/driver.js';
import type { LockWaits } from '../locks/lock-waits.js';
import type { Holder } from '../pool/pool-usage.js';
import { RedError } from '../red-error.js';
import { join, raw } from '../sql/fragment.js';
import { createTransaction } from './create-transaction.js';
import { withOutcomeHooks } from './outcome-hooks.js';
import { Pipeline } from './pipeline.js';
import { settingStatement, transactionSettings, withSettings } from './settings.js';

export function runSqlTransaction<T>(
  db: SqlDatabase,
  connection: Connection,
  holder: Holder,
  work: (tx: SqlTransaction) => Promise<T> | T,
  { signal, snapshot, keepSettings, settings }: TransactionOptions,
  waits?: LockWaits,
): Promise<T> {
  const pipeline = new Pipeline(connection, holder, signal);
  return withOutcomeHooks(async (hooks) => {
    const { tx, sendCopies } = createTransaction({
      db,
      connection,
      pipeline,
      holder,
      hooks,
      waits,
      depth: 0,
    });
    const stopCancelling = cancelOnAbort(connection, signal);
    try {
      const begin = raw(`begin isolation level ${snapshot ? 'repeatable read read only' : 'read committed'}`);
      const opening = [
        begin,
        ...(settings
          ? [settingStatement(withSettings(settings).calls)]
          : keepSettings
            ? []
            : transactionSettings),
      ];
      // A script is cheaper, but a batch shares its round trip with the work's first queries.
      if (connection.pipelines) opening.forEach(tx.query);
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
