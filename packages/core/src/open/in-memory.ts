import type { MemoryDatabase, MemoryTransaction, TransactionOptions } from '../database/database.js';
import { createSlots } from '../database/slots.js';
import { CloseGuard } from '../pool/close-guard.js';
import { PoolUsage } from '../pool/pool-usage.js';
import { runMemoryTransaction } from '../transaction/memory-transaction.js';

type Work<T> = (tx: MemoryTransaction) => Promise<T> | T;

const acquire = async (): Promise<{ release(): void }> => ({ release() {} });

/** A database of plain JavaScript objects, for tests. It starts at once and is gone with its handle. */
export function inMemory(): MemoryDatabase {
  const closeGuard = new CloseGuard();
  const pool = new PoolUsage(1);

  function transaction<T>(work: Work<T>, options: TransactionOptions): Promise<T> {
    return pool.use({ handle: closeGuard, options, acquire }, (_connection, holder) =>
      runMemoryTransaction(db, holder, work, options),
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
