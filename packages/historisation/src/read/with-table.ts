import { type Database, migrate, type Table, type Transaction, transact } from '@red/core';
import type { TableState } from '../model/records/privacy-records.js';
import { checkTable } from '../model/table/check-table.js';
import { RowLayout } from '../model/table/row-layout.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';
import type { Storage, TableStores } from '../store/stores.js';
import { RowShape } from './row-shape.js';

export interface ReadScope {
  readonly tx: Transaction;
  readonly storage: Storage;
  readonly stores: TableStores;
  readonly layout: RowLayout;
  readonly shape: RowShape;
}

export async function scopeOf(tx: Transaction, table: Table): Promise<ReadScope | undefined> {
  checkTable(table);
  const storage = storageOf(tx);
  const stored = await storage.catalog.definition(table.name);
  return (
    stored &&
    withStateOnce({
      tx,
      storage,
      stores: storage.table(stored),
      layout: new RowLayout(stored),
      shape: new RowShape(table, stored),
    })
  );
}

/** Runs a transaction on a table as it is stored. It gives nothing where the table was never loaded. */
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

/** A read asks for the table's state at several points, and one answer does for all. */
function withStateOnce(scope: ReadScope): ReadScope {
  const { control } = scope.stores;
  let state: Promise<TableState> | undefined;
  const once = (): Promise<TableState> => {
    state ??= control.state();
    return state;
  };
  return { ...scope, stores: { ...scope.stores, control: { ...control, state: once } } };
}
