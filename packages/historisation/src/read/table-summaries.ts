import { type Database, migrate, transact } from '@red/core';
import type { StoredTable } from '../model/table/stored-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { historyFormat } from '../store/postgres/history-format.js';
import { storageOf } from '../store/storage-of.js';

/** A stored table, and what has happened to it. */
export interface TableSummary {
  readonly table: StoredTable;
  readonly hasRuns: boolean;
  /** One of its keys is or was in the ledger of erasures. */
  readonly hasErased: boolean;
  /** The last run that reversed another. */
  readonly lastReversal: number | undefined;
}

/** By the name of each table. */
export async function tableSummaries(db: Database): Promise<Map<string, TableSummary>> {
  await migrate(db, historyFormat);
  return transact(db, async (tx) => {
    const storage = storageOf(tx);
    const summaries = (await storage.catalog.definitions()).map(
      async (table): Promise<[string, TableSummary]> => {
        const { control } = storage.table(table);
        const [state, [reversal]] = await Promise.all([
          control.state(),
          control.list({ reversalsAfter: neverKnown, last: 1 }),
        ]);
        const hasErased = state.erasedTables.includes(table.name);
        return [
          table.name,
          { table, hasRuns: state.lastStamp !== undefined, hasErased, lastReversal: reversal?.run },
        ];
      },
    );
    return new Map(await Promise.all(summaries));
  });
}
