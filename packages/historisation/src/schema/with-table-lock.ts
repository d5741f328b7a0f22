import { type Database, migrate, RedError, type Table, type Transaction, transact } from '@red/core';
import { isHosted, isJoined, retryOnDeadlock } from '@red/core/internal';
import { checkTable } from '../model/table/check-table.js';
import { type StoredTable, tableLock } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import { changesNothing, type TableChange } from './install-table.js';
import { lockForChange } from './lock-for-change.js';

/**
 * Runs `work` in a transaction that holds a table's lock. After a deadlock it starts again. `foresee` gives the
 * change that the work is likely to make, so that its views are locked too.
 */
export async function withTableLock<Result>(
  db: Database,
  table: string,
  work: (tx: Transaction) => Promise<Result>,
  foresee?: (tx: Transaction) => Promise<TableChange | undefined>,
): Promise<Result> {
  await migrate(db, historyFormat);
  const locked = async (tx: Transaction): Promise<Result> => {
    // `apply` has locked for all its tables at once.
    const change = db.kind === 'memory' || (isJoined(db) && !isHosted(db)) ? undefined : await foresee?.(tx);
    if (change?.previous && !changesNothing(change)) await lockForChange(tx, [change]);
    else tx.lock(tableLock(table));
    return work(tx);
  };
  return retryOnDeadlock(() => transact(db, locked, { restartable: true }));
}

/** The same for a table that must exist. */
export function withStoredTable(
  db: Database,
  table: Table | string,
  work: (tx: Transaction, stored: StoredTable) => Promise<void>,
  nextOf?: (stored: StoredTable) => StoredTable,
): Promise<void> {
  if (typeof table !== 'string') checkTable(table);
  const name = typeof table === 'string' ? table : table.name;
  async function foresee(tx: Transaction): Promise<TableChange | undefined> {
    const previous = await storageOf(tx).catalog.definition(name);
    return previous && nextOf && { previous, next: nextOf(previous) };
  }
  async function onStored(tx: Transaction): Promise<void> {
    const stored = await storageOf(tx).catalog.definition(name);
    if (stored) return work(tx, stored);
    const message = `The warehouse has no table ${JSON.stringify(name)}. Nothing was changed.`;
    throw new RedError('TABLE_NOT_FOUND', message);
  }
  return withTableLock(db, name, onStored, nextOf && foresee);
}
