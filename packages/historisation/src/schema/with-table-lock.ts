import { type Database, migrate, RedError, type Table, type Transaction, transact } from '@red/core';
import { retryOnDeadlock } from '@red/core/internal';
import { checkTable } from '../model/table/check-table.js';
import { type StoredTable, tableLock } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';

/** Runs `work` in a transaction that holds a table's lock. After a deadlock it starts again. */
export async function withTableLock<Result>(
  db: Database,
  table: string,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  await migrate(db, historyFormat);
  const locked = async (tx: Transaction): Promise<Result> => {
    await tx.lock(tableLock(table));
    return work(tx);
  };
  return retryOnDeadlock(() => transact(db, locked, { restartable: true }));
}

/** The same for a table that must exist. */
export function withStoredTable(
  db: Database,
  table: Table | string,
  work: (tx: Transaction, stored: StoredTable) => Promise<void>,
): Promise<void> {
  if (typeof table !== 'string') checkTable(table);
  const name = typeof table === 'string' ? table : table.name;
  return withTableLock(db, name, async (tx) => {
    const stored = await storageOf(tx).catalog.definition(name);
    if (stored) return work(tx, stored);
    const message = `The warehouse has no table ${JSON.stringify(name)}. Nothing was changed.`;
    throw new RedError('TABLE_NOT_FOUND', message);
  });
}
