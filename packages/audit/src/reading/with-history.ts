import { type Database, type RedError, type SqlTransaction, sql } from '@red/core';
import { advise, raw, remedy } from '@red/core/internal';
import { openAudit } from '../open-audit.js';
import { findOid, readRelation, type TableName, tableError } from '../storage/relation.js';
import { readTracked, type TrackedRelation } from '../storage/tracked-table.js';
import { applyTracking, snapshotIfAligned } from '../tracking/apply-tracking.js';

/** Runs a read of a table's history. If the table has been altered, it first adapts the history table. */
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
        const { label } = (await requireHistory(tx, oid)).relation;
        lockForReading(tx, label);
        const found = await requireHistory(tx, oid);
        return !found.tracked.hasHistory || (await snapshotIfAligned(tx, found, allRows))
          ? { result: await read(tx, found) }
          : { oid };
      },
      { signal },
    );
    if (outcome.oid === undefined) return outcome.result;
    await database.transaction((tx) => applyTracking(tx, outcome.oid), { signal, restartable: true });
  }
}

/** The lock keeps the columns as they are. Row security is off, or it would hide rows but not their history. */
export function lockForReading(tx: SqlTransaction, label: string): void {
  tx.script(sql`
    lock table ${raw(label)} in access share mode;
    set local row_security = off; set local intervalstyle = postgres; set local bytea_output = hex`);
}

export async function requireHistory(tx: SqlTransaction, oid: string): Promise<TrackedRelation> {
  const [relation, tracked] = await Promise.all([readRelation(tx, oid), readTracked(tx, oid)]);
  if (tracked?.historyName) return { relation, tracked };
  throw hasNoHistory(relation.label);
}

export function hasNoHistory(label: string): RedError {
  const advice = advise`Start one with ${remedy.call('trackTable')}`;
  return tableError('NOT_TRACKED', label, `${label} has no history`, advice);
}
