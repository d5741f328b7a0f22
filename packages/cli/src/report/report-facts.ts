import { type Status, status } from '@red/automation';
import type { Table } from '@red/core';
import { storedTables } from '@red/historisation';
import { type StoredMart, storedMarts } from '@red/historisation/internal';
import { findRuns, type RunInfo } from '@red/registry';
import { allRejects } from '../session/all-rejects.js';
import type { Session } from '../session/session.js';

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

export async function gatherFacts(session: Session): Promise<ReportFacts> {
  const { signal } = session;
  const db = await session.openToChange();
  const tables = await storedTables(db);
  const runs = await findRuns(db, { limit: maxRuns + 1 });
  const groups = new Map<string, RejectGroup>();
  for (const table of tables) {
    for await (const { column, code, reason } of allRejects(
      db,
      table,
      { signal },
      session.wordingOf('load'),
    )) {
      const name = JSON.stringify([table.name, column, code]);
      const group = groups.get(name) ?? { table: table.name, column, code, reason, count: 0 };
      group.count++;
      groups.set(name, group);
    }
  }
  return {
    status: session.rewordStatus(await status(db, await session.warehouse())),
    runs: runs.slice(0, maxRuns),
    hasOlderRuns: runs.length > maxRuns,
    rejects: [...groups.values()].sort((left, right) => right.count - left.count),
    tables,
    marts: db.kind === 'memory' ? [] : await db.transaction(storedMarts, { signal }),
  };
}
