import { throwIfCancelled } from '../cancellation.js';
import type { MemoryDatabase } from './database.js';
import { Gate } from './gate.js';
import { withOutcomeHooks } from './outcome-hooks.js';
import { PoolUsage } from './pool-usage.js';
import { createSlots } from './slots.js';

/** A database of plain JavaScript objects, for tests. It starts at once and is gone with its handle. */
export function inMemory(): MemoryDatabase {
  const gate = new Gate();
  const pool = new PoolUsage(1);
  const db: MemoryDatabase = {
    kind: 'memory',
    slot: createSlots(),
    close: () => gate.close(),
    transaction: (work, { signal } = {}) =>
      gate.pass(
        () =>
          pool.use(
            { handle: gate, signal, acquire: async () => ({ release() {} }) },
            (_connection, { guard }) =>
              withOutcomeHooks(async (hooks) => {
                // Transactions take turns, so each holds every lock already.
                const result = await work({ kind: 'memory', db, lock: async () => {}, guard, ...hooks });
                throwIfCancelled(signal);
                return result;
              }),
          ),
        signal,
      ),
  };
  return db;
}
