import { throwIfCancelled } from '../cancellation.js';
import type { MemoryDatabase, MemoryTransaction, TransactionOptions } from '../database/database.js';
import { createSlots } from '../database/slots.js';
import { CloseGuard } from '../pool/close-guard.js';
import { PoolUsage } from '../pool/pool-usage.js';
import { withOutcomeHooks } from '../transaction/outcome-hooks.js';

type Work<T> = (tx: MemoryTransaction) => Promise<T> | T;

const acquire = async (): Promise<{ release(): void }> => ({ release() {} });

/** A database of plain JavaScript objects, for tests. It starts at once and is gone with its handle. */
export function inMemory(): MemoryDatabase {
  const closeGuard = new CloseGuard();
  const pool = new PoolUsage(1);

  function transaction<T>(work: Work<T>, options: TransactionOptions): Promise<T> {
    return pool.use({ handle: closeGuard, options, acquire }, (_connection, holder) =>
      withOutcomeHooks(async (hooks) => {
        // No statements show activity here, so work counts as idle from its start, except RED's own writes and checks.
        if (!options.restartable && !options.snapshot) holder.idleSince = Date.now();
        const { guard } = holder;
        // Transactions take turns, so each holds every lock already.
        const tx: MemoryTransaction = { kind: 'memory', db, lock: async () => {}, guard, ...hooks };
        const result = await work(tx);
        throwIfCancelled(options.signal);
        return result;
      }),
    );
  }

  const db: MemoryDatabase = {
    kind: 'memory',
    slot: createSlots(),
    close: () => closeGuard.close(),
    transaction: (work, options = {}) => closeGuard.run(() => transaction(work, options), options.signal),
  };
  return db;
}
