import type { Database, Transaction } from './database.js';
import { createSlots, type Slots } from './slots.js';

/**
 * A handle whose transactions are all part of `tx`, so that several functions which take a database commit together.
 * Make one call at a time on it. After a failure, let `tx` roll back.
 */
export function joinTransaction(tx: Transaction): Database {
  const outer = tx.db;
  const own = createSlots();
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
