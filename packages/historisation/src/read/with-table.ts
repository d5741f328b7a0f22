import { type Database, migrate, type Table, type Transaction, transact } from '@red/core';
import type { TableState } from '../model/records/privacy-records.js';
import { checkTable } from '../model/table/check-table.js';
import { RowLayout } from '../model/table/row-layout.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { holdTables } from '../store/postgres/hold-tables.js';
import { storageOf } from '../store/storage-of.js';
import type { Storage, TableStores } from '../store/stores.js';
import { RowShape } from './row-shape.js';

/** What a read needs of one table, within one transaction. */
export interface ReadScope {
  readonly tx: Transaction;
  readonly storage: Storage;
  readonly stores: TableStores;
  readonly layout: RowLayout;
  readonly shape: RowShape;
}

/** Every read in a transaction starts here. The table keeps the columns of this definition until that transaction ends. */
export async function scopeOf(tx: Transaction, table: Table): Promise<ReadScope | undefined> {
  checkTable(table);
  const storage = storageOf(tx);
  if (tx.kind === 'postgres') holdTables(tx, [table.name]);
  const stored = await storage.catalog.definition(table.name);
  if (!stored) return undefined;
  const stores = storage.table(stored);
  // A read needs the table's state in several places, and one query is enough.
  let state: Promise<TableState> | undefined;
  const control = { ...stores.control, state: () => (state ??= stores.control.state()) };
  const [layout, shape] = [new RowLayout(stored), new RowShape(table, stored)];
  return { tx, storage, stores: { ...stores, control }, layout, shape };
}

/** Runs `work` in a transaction on a stored table. It returns nothing if the table was never loaded. */
export async function withTable<Result>(
  db: Database,
  table: Table,
  { signal }: { readonly signal?: AbortSignal | undefined },
  work: (scope: ReadScope) => Promise<Result>,
): Promise<Result | undefined> {
  await migrate(db, historyFormat);
  return transact(
    db,
    async (tx) => {
      const scope = await scopeOf(tx, table);
      return scope && work(scope);
    },
    { signal },
  );
}
