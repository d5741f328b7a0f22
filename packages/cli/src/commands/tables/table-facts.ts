import type { Database, Table } from '@red/core';
import { read } from '@red/historisation';
import { findRuns, type RunInfo } from '@red/registry';

/** What a table holds. */
export interface TableFacts {
  /** The number of rows that are valid today. */
  readonly rows: number;
  /** The latest load that has not been reversed. */
  readonly lastLoad: { readonly run: number; readonly businessDate: RunInfo['businessDate'] } | null;
}

export async function tableFacts(db: Database, table: Table, signal?: AbortSignal): Promise<TableFacts> {
  const { count } = await read(db, table, { count: true, limit: 0, signal });
  const [load] = await findRuns(db, { table: table.name, kind: 'load', status: 'done', limit: 1 });
  return { rows: count, lastLoad: load ? { run: load.id, businessDate: load.businessDate } : null };
}
