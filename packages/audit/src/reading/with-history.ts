import { type Database, RedError, type SqlTransaction, sql } from '@red/core';
import { advise, raw, remedy } from '@red/core/internal';
import { openAudit } from '../open-audit.js';
import { readTracked } from '../storage/tracked-table.js';
import { applyTracking, type TrackedRelation, tracesIfInLine } from '../tracking/apply-tracking.js';
import { findOid, readRelation, type TableName } from '../tracking/find-relation.js';

/** Runs a read of a table's history, after bringing that into line with a table that has been altered. */
export async function withHistory<Result>(
  db: Database,
  table: TableName,
  { signal, allRows }: { readonly signal: AbortSignal | undefined; readonly allRows: boolean },
  read: (tx: SqlTransaction, found: TrackedRelation) => Promise<Result>,
): Promise<Result> {
  const database = await openAudit(db);
  for (;;) {
    const outcome = await database.transaction(
      async (tx) => {
        const oid = await findOid(tx, table);
        const { label } = await requireHistory(tx, oid).then(({ relation }) => relation);
        // With this lock the columns stay as they are read. Policies must not hide rows from one side only.
        tx.script(sql`
          lock table ${raw(label)} in access share mode;
          set local row_security = off; set local intervalstyle = postgres; set local bytea_output = hex`);
        const found = await requireHistory(tx, oid);
        return !found.tracked.hasHistory || (await tracesIfInLine(tx, found, allRows))
          ? { result: await read(tx, found) }
          : { oid };
      },
      { signal },
    );
    if (outcome.oid === undefined) return outcome.result;
    await database.transaction((tx) => applyTracking(tx, outcome.oid), { signal, restartable: true });
  }
}

async function requireHistory(tx: SqlTransaction, oid: string): Promise<TrackedRelation> {
  const relation = await readRelation(tx, oid);
  const tracked = await readTracked(tx, oid);
  if (tracked?.historyName) return { relation, tracked };
  throw new RedError(
    'NOT_TRACKED',
    advise`${relation.label} has no history. Start one with ${remedy.call('trackTable')}.`,
    {
      details: { table: relation.label },
    },
  );
}
