import { RedError, type SqlTransaction, sql } from '@red/core';
import { join, raw, sqlStateOf } from '@red/core/internal';
import type { ReversalStep, RunCounts } from '@red/registry';
import { stampStatement } from '../batches/batch.js';
import { adm, settingName } from '../storage/names.js';
import { applyTracking, type TrackedRelation } from '../tracking/apply-tracking.js';
import { refuseCascades, refuseLaterWrites, undoConflict } from './conflicts.js';
import { restoreRows } from './restore-rows.js';

/** The registry's reversal for batches. Its writes are history too, under the number of the batch. */
export async function reverseBatch(tx: SqlTransaction, { run, by, purge }: ReversalStep): Promise<RunCounts> {
  const batch = run.group;
  if (purge) throw notReversible(batch, 'the history of tracked tables is not purged. Leave purge out');
  const tables = await lockTables(tx, batch);
  await refuseExpired(tx, tables, batch, run.startedAt);
  if (tables.length === 0) return {};
  for (const table of tables) await refuseLaterWrites(tx, table, batch);
  for (const table of tables) await refuseCascades(tx, table, tables, batch);

  const [reversal] = await tx.query(sql`select user_name from ${adm(tx.db, 'run')} where id = ${by.id}`);
  const undoing = settingName(tx.db, 'undoing');
  tx.script(
    sql`${stampStatement(tx.db, batch, reversal?.user_name ?? undefined)}, set_config(${undoing}, 'on', true)`,
  );
  // The application's own triggers fire, and may name its tables without a schema.
  tx.script(sql`set local search_path to default`);
  try {
    const counts = await restoreRows(tx, tables, batch);
    await tx.script(sql`
      set constraints all immediate;
      set local search_path = pg_catalog, pg_temp;
      select ${join([undoing, settingName(tx.db, 'batch'), settingName(tx.db, 'user_name')].map((name) => sql`set_config(${name}, '', true)`))}`);
    return counts;
  } catch (error) {
    if (!sqlStateOf(error)?.startsWith('23')) throw error;
    const reason = `the earlier rows no longer fit (${(error as Error).message})`;
    throw undoConflict(
      batch,
      reason,
      (error as RedError).details,
      'Change the rows that are in their way, or correct them in a new batch',
    );
  }
}

/** Keeps writers out, so that what is checked is what is restored. */
async function lockTables(tx: SqlTransaction, batch: number): Promise<TrackedRelation[]> {
  const written = await tx.query<{ oid: string; label: string; kept: string }>(sql`
    select relation::oid as oid, relation as label,
           has_history and exists (select from pg_class where oid = relation) as kept
    from ${adm(tx.db, 'tracked_table')}
    where id in (
      select tracked from ${adm(tx.db, 'batch_write')} where batch = ${batch} and inserted + updated + deleted > 0)
    order by id`);
  const tables: TrackedRelation[] = [];
  tx.limitLockWaits();
  for (const { oid, label, kept } of written) {
    if (kept !== 't') throw notReversible(batch, `it wrote to ${label}, which keeps no history or is gone`);
    tx.script(sql`lock table ${raw(label)} in exclusive mode; set local row_security = off`);
    tables.push(await applyTracking(tx, oid));
  }
  return tables;
}

/** Retention announces itself in this row before it removes entries, and so takes turns with an undo. */
async function refuseExpired(
  tx: SqlTransaction,
  tables: readonly TrackedRelation[],
  batch: number,
  startedAt: string,
): Promise<void> {
  const rows = await tx.query(sql`
    select relation, expired_before > ${startedAt} as expired from ${adm(tx.db, 'tracked_table')}
    where id = any(${tables.map(({ tracked }) => tracked.id)}::integer[]) for share`);
  const expired = rows.find((row) => row.expired === 't');
  if (expired)
    throw notReversible(batch, `retention has removed that part of the history of ${expired.relation}`);
}

function notReversible(batch: number, reason: string): RedError {
  return new RedError('NOT_REVERSIBLE', `Batch ${batch} cannot be undone: ${reason}. Nothing was changed.`, {
    details: { batch },
  });
}
