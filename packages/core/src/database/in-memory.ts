import { throwIfCancelled } from '../cancellation.js';
import type { MemoryDatabase } from './database.js';
import { Gate } from './gate.js';
import { withOutcomeHooks } from './outcome-hooks.js';
import { createSlots } from './slots.js';

/** A database of plain JavaScript objects, for tests. It starts at once and is gone with its handle. */
export function inMemory(): MemoryDatabase {
  const gate = new Gate(true);
  const db: MemoryDatabase = {
    kind: 'memory',
    slot: createSlots(),
    close: () => gate.close(),
    transaction: (work, { signal } = {}) =>
      gate.pass(
        (guard) =>
          withOutcomeHooks(async (hooks) => {
            // Transactions take turns, so each holds every lock already.
            const result = await work({ kind: 'memory', db, lock: async () => {}, guard, ...hooks });
            throwIfCancelled(signal);
            return result;
          }),
        signal,
      ),
  };
  return db;
}
