import { type Status, status, type Warehouse } from '@red/automation';
import type { Database, RemedyWording, Table } from '@red/core';
import { storedTables } from '@red/historisation';
import { type StoredMart, storedMarts } from '@red/historisation/internal';
import { findRuns, type RunInfo } from '@red/registry';
import { allRejects } from '../session/all-rejects.js';

interface RejectGroup {
  readonly table: string;
  readonly column: string | undefined;
  readonly code: string;
  /** The reason of the first record. A reason never quotes a value. */
  readonly reason: string;
  count: number;
}

/** All that the page shows. It must never hold a row or a rejected record. */
export interface ReportFacts {
  readonly status: Status;
  /** Newest first. */
  readonly runs: readonly RunInfo[];
  readonly hasOlderRuns: boolean;
  readonly rejects: readonly RejectGroup[];
  readonly tables: readonly Pick<Table, 'name' | 'references'>[];
  readonly marts: readonly Pick<StoredMart, 'name' | 'reads'>[];
}

const maxRuns = 10_000;

export async function gatherFacts(
  db: Database,
  warehouse: Warehouse | undefined,
  wording: RemedyWording,
  signal: AbortSignal | undefined,
): Promise<ReportFacts> {
  const tables = await storedTables(db);
  const runs = await findRuns(db, { limit: maxRuns + 1 });
  const groups = new Map<string, RejectGroup>();
  for (const table of tables) {
    for await (const { column, code, reason } of allRejects(db, table, { signal }, wording)) {
      const name = JSON.stringify([table.name, column, code]);
      const group = groups.get(name) ?? { table: table.name, column, code, reason, count: 0 };
      group.count++;
      groups.set(name, group);
    }
  }
  return {
    status: await status(db, warehouse),
    runs: runs.slice(0, maxRuns),
    hasOlderRuns: runs.length > maxRuns,
    rejects: [...groups.values()].sort((left, right) => right.count - left.count),
    tables,
    marts: db.kind === 'memory' ? [] : await db.transaction(storedMarts, { signal }),
  };
}
