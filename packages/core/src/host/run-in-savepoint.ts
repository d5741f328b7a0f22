import { throwIfCancelled } from '../cancellation.js';
import type { SqlDatabase, TransactionOptions } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import { type Connection, cancelOnAbort } from '../driver/driver.js';
import type { LockWaits } from '../locks/lock-waits.js';
import type { Work } from '../locks/restart-on-lock-wait.js';
import type { Holder } from '../pool/pool-usage.js';
import { raw } from '../sql/fragment.js';
import { createTransaction } from '../transaction/create-transaction.js';
import type { Host } from '../transaction/host.js';
import { withOutcomeHooks } from '../transaction/outcome-hooks.js';
import { Pipeline } from '../transaction/pipeline.js';
import { hostSettings } from './host-settings.js';
import { closeWatch, openWatch } from './watch-host.js';

interface Part {
  readonly db: SqlDatabase;
  readonly host: Host;
  readonly connection: Connection;
  readonly holder: Holder;
  readonly waits: LockWaits | undefined;
}

/**
 * Runs work as a part of the host's transaction, which is as it was if the work fails. The part begins in the round trip
 * of the work's first queries, and ends in that of its last ones if the work has not awaited those.
 */
export function runInSavepoint<T>(
  { db, host, connection: lent, holder, waits }: Part,
  work: Work<T>,
  options: TransactionOptions,
): Promise<T> {
  const { signal, snapshot, writesLast } = options;
  const depth = host.depth + 1;
  const savepoint = `savepoint red_${depth}`;
  const { apply, restore } = hostSettings(db, depth, options);
  // Where a failure undoes itself, batches run in a function, and a savepoint needs round trips of its own.
  const isApart = lent.undoesFailures === true;
  const hasSavepoint = !(isApart && (writesLast || snapshot));
  const inBatch = (command: string) => (isApart ? [] : [{ ...raw(command), asLists: true, repeated: true }]);
  const opening = [...inBatch(savepoint), ...(host.hooks ? [] : [openWatch]), apply];
  const closing = [restore, ...(host.hooks ? [] : [closeWatch]), ...inBatch(`release ${savepoint}`)];

  // A rollback to a savepoint that does not exist would abort the host's transaction.
  let hasBegun = false;
  const connection: Connection = {
    ...lent,
    async query(statements) {
      if (!hasBegun && isApart && hasSavepoint) await lent.script(savepoint);
      hasBegun ||= hasSavepoint;
      const results = await lent.query(statements);
      hasBegun = true;
      return results;
    },
  };
  const pipeline = new Pipeline(connection, holder, signal, true);

  async function end(isClosed: boolean): Promise<void> {
    if (!isClosed) await lent.query(closing);
    if (isApart && hasSavepoint) await lent.script(`release ${savepoint}`);
  }

  const undo = (): Promise<unknown> =>
    hasSavepoint ? lent.script(`rollback to ${savepoint}; release ${savepoint}`) : lent.query(closing);

  return withOutcomeHooks(async (hooks) => {
    const { tx, sendCopies } = createTransaction({ db, connection, pipeline, holder, hooks, waits, depth });
    // A request that cancelled the savepoint itself would abort the host's transaction too.
    const stopCancelling = cancelOnAbort(connection, signal, true);
    try {
      opening.forEach(tx.query);
      const result = await work(tx);
      sendCopies();
      // Without a savepoint, only the end of the first batch shows whether the client is in a transaction at all.
      const sharesLastBatch = pipeline.hasUnsent && (hasSavepoint || hasBegun);
      if (sharesLastBatch) closing.forEach(tx.query);
      await pipeline.finish();
      stopCancelling();
      if (hasSavepoint && !sharesLastBatch) throwIfCancelled(signal);
      await end(sharesLastBatch).catch((error: unknown) => {
        throw databaseError(error, undefined, true);
      });
      return result;
    } catch (error) {
      const failure = await pipeline.close().catch((first: unknown) => first);
      stopCancelling();
      // If this fails, the transaction is lost or over, which its owner finds out.
      if (hasBegun) await undo().catch(() => {});
      waits?.failedWith(failure);
      throw error;
    }
  }, host.hooks);
}
