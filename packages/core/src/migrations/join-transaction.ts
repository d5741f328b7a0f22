import type { Database, Transaction } from '../database/database.js';
import { createSlots } from '../database/slots.js';

/**
 * A handle whose transactions are all part of `tx`, so that functions which take a database commit together or not
 * at all. Use it for one call at a time, and let any failure end `tx`.
 */
export function joinTransaction(tx: Transaction): Database {
  const outer = tx.db;
  const own = createSlots();
  const db = {
    ...outer,
    // On Postgres the slots are caches, which must not learn what may yet be rolled back.
    slot: <T>(name: string, create: () => T): T =>
      outer.kind === 'memory' || name.endsWith('/settings') ? outer.slot(name, create) : own(name, create),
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
