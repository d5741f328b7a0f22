import { type Database, type Transaction, transact } from '@red/core';
import { indexKeyDomain } from '@red/surrogate-keys/internal';
import { keyedTables } from '../history/key-writers.js';
import { declaresIndexes } from '../model/table/declared-indexes.js';
import { keyDomainOf, type StoredTable, tableLock } from '../model/table/stored-table.js';
import { canAnyLoaderIndex } from '../store/postgres/table-indexes.js';
import { storageOf } from '../store/storage-of.js';

/**
 * Builds the indexes that a table's first load would build, where a loader without DDL rights could not have them
 * built. True if it built any.
 */
export function indexTable(db: Database, table: StoredTable): Promise<boolean> {
  const build = async (tx: Transaction): Promise<boolean> => {
    if (tx.kind === 'memory') return false;
    const { history } = storageOf(tx).table(table);
    let built = declaresIndexes(table) && (await history.installDeclaredIndexes());
    if (await canAnyLoaderIndex(tx, table)) return built;
    if (!(await history.hasIndexes())) {
      await tx.lock(tableLock(table.name));
      if (!(await history.hasIndexes())) {
        history.buildIndexes();
        built = true;
      }
    }
    for (const name of keyedTables(table).sort())
      built = (await indexKeyDomain(tx, keyDomainOf(name))) || built;
    return built;
  };
  return transact(db, build, { restartable: true });
}
