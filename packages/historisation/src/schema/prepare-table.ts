import { type Database, migrate, type Table, transact } from '@red/core';
import { indexKeyDomain } from '@red/surrogate-keys/internal';
import { keyedTables } from '../history/key-writers.js';
import { keyDomainOf, type StoredTable, tableLock } from '../model/table/stored-table.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import type { ApplyTableOptions, CalendarOptions } from './change-table.js';
import { changesNothing, planTableChange, type TableChange } from './install-table.js';

/** What `applyTable` would change, if anything. It does not wait for loads. */
export async function pendingChange(
  db: Database,
  table: Table,
  { keepProtection, calendarZone }: ApplyTableOptions & CalendarOptions = {},
): Promise<TableChange | undefined> {
  await migrate(db, historyFormat);
  const change = await transact(db, (tx) =>
    planTableChange(tx, table, { mayWeaken: !keepProtection, calendarZone }),
  );
  return changesNothing(change) ? undefined : change;
}

/** Builds now the indexes that a table's first load would, so that it needs no DDL rights. Says if any was missing. */
export function indexTable(db: Database, table: StoredTable): Promise<boolean> {
  return transact(
    db,
    async (tx) => {
      const { history } = storageOf(tx).table(table);
      let built = false;
      if (!(await history.hasIndexes())) {
        await tx.lock(tableLock(table.name));
        built = !(await history.hasIndexes());
        if (built) history.buildIndexes();
      }
      for (const name of keyedTables(table).sort())
        built = (await indexKeyDomain(tx, keyDomainOf(name))) || built;
      return built;
    },
    { restartable: true },
  );
}
