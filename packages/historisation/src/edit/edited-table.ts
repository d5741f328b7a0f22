import type { Database, Table, Transaction } from '@red/core';
import { transact } from '@red/core';
import { requireAutomaticChanges, retryOnDeadlock } from '@red/core/internal';
import { indexKeyDomain } from '@red/surrogate-keys/internal';
import { keyedTables } from '../history/key-writers.js';
import { RowLayout } from '../model/table/row-layout.js';
import { keyDomainOf, tableLock } from '../model/table/stored-table.js';
import { changesNothing, installTable } from '../schema/install-table.js';
import { planWrite } from '../schema/plan-write.js';
import { storageOf } from '../store/storage-of.js';

/** What a handle remembers of a table between edits. Each edit checks the `edition`, so it may be outdated. */
export interface EditedTable {
  readonly layout: RowLayout;
  readonly edition: string;
}

export function editedTables(db: Database): WeakMap<Table, EditedTable> {
  return db.slot('historisation/edited-tables', () => new WeakMap(), { shared: true });
}

/** Creates or changes the table as a load would, and builds its indexes. If none of that is needed, it takes no lock. */
export async function prepareTable(
  db: Database,
  table: Table,
  signal: AbortSignal | undefined,
): Promise<EditedTable> {
  async function prepare(tx: Transaction, isLocked: boolean): Promise<EditedTable | undefined> {
    const storage = storageOf(tx);
    if (isLocked) tx.lock(tableLock(table.name));
    // If the definition changes between these two, the edition is the older one, and the edit finds that out.
    const [edition, change] = await Promise.all([storage.catalog.edition(table.name), planWrite(tx, table)]);
    const hasIndexes = (): Promise<boolean> => storage.table(change.next).history.hasIndexes();
    const isReady = changesNothing(change) && (await hasIndexes());
    if (isReady && edition) return { layout: new RowLayout(change.next, change.earlier), edition };
    if (!isLocked) return undefined;

    if (!changesNothing(change)) {
      const problem = change.previous ? 'differs from the definition of this edit' : 'has not been created';
      requireAutomaticChanges(db, `Table "${table.name}" ${problem}`);
      await installTable(tx, change);
    }
    if (!(await hasIndexes())) storage.table(change.next).history.buildIndexes();
    for (const name of keyedTables(table).sort()) await indexKeyDomain(tx, keyDomainOf(name));
    return {
      layout: new RowLayout(change.next, change.earlier),
      edition: (await storage.catalog.edition(table.name)) as string,
    };
  }

  const inTransaction = (isLocked: boolean): Promise<EditedTable | undefined> =>
    retryOnDeadlock(() => transact(db, (tx) => prepare(tx, isLocked), { signal, restartable: true }));
  return (await inTransaction(false)) ?? ((await inTransaction(true)) as EditedTable);
}
