import type { Database, SqlDatabase, Transaction } from './database.js';
import { createSlots, type Slots } from './slots.js';

const joinedSlot = 'core/joined';

/** True for a handle from `joinTransaction`. A query that fails on it makes the whole transaction fail. */
export function isJoined(db: SqlDatabase): boolean {
  return db.slot(joinedSlot, () => false);
}

/**
 * A handle whose transactions are all part of `tx`, so that several functions which take a database commit together.
 * Make one call at a time on it. After a failure, let `tx` roll back.
 */
export function joinTransaction(tx: Transaction): Database {
  const outer = tx.db;
  const own = createSlots();
  own(joinedSlot, () => true);
  // In memory the slots hold the data itself, so all of them are shared.
  const slot: Slots = (name, create, options) =>
    outer.kind === 'memory' || options?.shared ? outer.slot(name, create, options) : own(name, create);
  const db = {
    ...outer,
    slot,
    transaction: async (work: (tx: Transaction) => unknown) => {
      const result = await work(inner);
      if (tx.kind === 'postgres') await tx.settle();
      return result;
    },
    close: async () => {},
    ...(tx.kind === 'postgres' && { query: tx.query }),
  } as Database;
  const inner = { ...tx, db } as Transaction;
  return db;
}
