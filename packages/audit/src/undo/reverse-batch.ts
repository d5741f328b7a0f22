import { RedError, type SqlTransaction, sql } from '@red/core';
import { raw, setLocal, sqlStateOf } from '@red/core/internal';
import type { ReversalStep, RunCounts } from '@red/registry';
import { actingUser } from '@red/registry/internal';
import { withApplicationTriggers } from '../capture/trigger-scopes.js';
import { adm, settingName, stampStatement } from '../storage/names.js';
import type { TrackedRelation } from '../storage/tracked-table.js';
import { applyTracking } from '../tracking/apply-tracking.js';
import { refuseCascades, refuseLaterWrites, undoConflict } from './conflicts.js';
import { restoreRows } from './restore-rows.js';

/** Undoes a batch, as a step of the registry's reversal. The undo's own writes are recorded under the same batch. */
export async function reverseBatch(tx: SqlTransaction, { run, by, purge }: ReversalStep): Promise<RunCounts> {
  const batch = run.group;
  if (purge) throw notReversible(batch, 'the history of tracked tables is not purged. Leave purge out');
  const tables = await lockTables(tx, batch);
  if (tables.length === 0) return {};
  // Retention updates these rows before it removes entries, so `for share` makes it and an undo take turns.
  const records = await tx.query(sql`
    select relation, expired_before > ${run.startedAt} as expired from ${adm(tx.db, 'tracked_table')}
    where id = any(${tables.map(({ tracked }) => tracked.id)}::integer[]) for share`);
  const expired = records.find((row) => row.expired === 't')?.relation;
  if (expired) throw notReversible(batch, `retention has removed that part of the history of ${expired}`);
  for (const table of tables) await refuseLaterWrites(tx, table, batch);
  for (const table of tables) await refuseCascades(tx, table, tables, batch);

  const [reversal] = await tx.query(sql`select user_name from ${adm(tx.db, 'run')} where id = ${by.id}`);
  const acting = await actingUser(tx);
  const undoing = settingName(tx.db, 'undoing');
  const stamp = stampStatement(tx.db, batch, reversal?.user_name ?? undefined);
  tx.script(sql`${stamp}, set_config(${undoing}, 'on', true)`);
  try {
    const counts = await withApplicationTriggers(tx, () => restoreRows(tx, tables, batch));
    const [ofBatch, ofUser] = [settingName(tx.db, 'batch'), settingName(tx.db, 'user_name')];
    await setLocal(tx, { [undoing]: '', [ofBatch]: '', [ofUser]: acting ?? '' });
    return counts;
  } catch (error) {
    if (!sqlStateOf(error)?.startsWith('23')) throw error;
    const reason = `the earlier rows no longer fit (${(error as Error).message})`;
    const advice = 'Change the rows that are in their way, or correct them in a new batch';
    throw undoConflict(batch, reason, (error as RedError).details, advice);
  }
}

/** Locks the batch's tables against writers, so that no row changes between the checks and the undo. */
async function lockTables(tx: SqlTransaction, batch: number): Promise<TrackedRelation[]> {
  const written = await tx.query<{ oid: string; label: string; has_history: string }>(sql`
    select relation::oid as oid, relation as label,
           has_history and exists (select from pg_class where oid = relation) as has_history
    from ${adm(tx.db, 'tracked_table')}
    where id in (
      select tracked from ${adm(tx.db, 'batch_write')} where batch = ${batch} and inserted + updated + deleted > 0)
    order by id`);
  const tables: TrackedRelation[] = [];
  tx.limitLockWaits();
  for (const { oid, label, has_history } of written) {
    if (has_history !== 't')
      throw notReversible(batch, `it wrote to ${label}, which keeps no history or is gone`);
    tx.script(sql`lock table ${raw(label)} in exclusive mode; set local row_security = off`);
    tables.push(await applyTracking(tx, oid));
  }
  return tables;
}

function notReversible(batch: number, reason: string): RedError {
  const message = `Batch ${batch} cannot be undone: ${reason}. Nothing was changed.`;
  return new RedError('NOT_REVERSIBLE', message, { details: { batch } });
}
