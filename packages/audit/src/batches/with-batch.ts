import { type Database, type Fragment, type SqlTransaction, sql } from '@red/core';
import { checkInput, raw, signalOption, throwIfCancelled } from '@red/core/internal';
import { commitRuns, failRun, finishRun, type RunCounts, type RunLabels, startRun } from '@red/registry';
import { runLabelsShape } from '@red/registry/internal';
import { z } from 'zod';
import { openAudit } from '../open-audit.js';
import { adm, batchKind } from '../storage/names.js';
import { queryJson, queryText } from '../storage/query-value.js';
import { type Batch, type BatchCounts, batchOf } from './batch.js';

/** The labels of the batch's run, and a signal that cancels it. */
export interface BatchOptions extends RunLabels {
  readonly signal?: AbortSignal | undefined;
}

/** What `withBatch` returns. `value` is the result of the work. */
export interface BatchResult<Value> extends Omit<Batch, 'stamp'> {
  readonly counts: BatchCounts;
  readonly value: Value;
}

const optionsSchema = z.strictObject({ ...runLabelsShape, signal: signalOption });

/**
 * Runs the work as one batch and one transaction, under the connection's own time zone and search path.
 *
 * @example await withBatch(db, { dataset: 'shop', user: 'import' }, (tx) => tx.query(sql`delete from orders`));
 */
export async function withBatch<Value>(
  db: Database,
  options: BatchOptions,
  work: (tx: SqlTransaction, batch: Batch) => Promise<Value> | Value,
): Promise<BatchResult<Value>> {
  const { signal, ...labels } = checkInput(optionsSchema, options, 'The options of the batch');
  checkInput(z.function(), work, 'The work of the batch');
  throwIfCancelled(signal);
  const database = await openAudit(db);
  const run = await startRun(database, { ...labels, kind: batchKind });
  const batch = await batchOf(database, run, labels.user);
  const sumUp = (isDone: boolean): Fragment =>
    sql`select ${adm(database, 'sum_batch')}(${batch.id}, ${isDone})`;

  async function runBatch(tx: SqlTransaction): Promise<BatchResult<Value>> {
    tx.script(raw(batch.stamp));
    const role = await queryText(tx, sql`select pg_catalog.current_setting('role')`);
    const value = await tx.guard(() => work(tx, batch));
    // Deferred triggers may still write, and the work may have taken a role that cannot reach the registry.
    tx.script(sql`
      set constraints all immediate;
      set local search_path = pg_catalog, pg_temp;
      select set_config('role', ${role}, true)`);
    const counts = await queryJson<BatchCounts & RunCounts>(tx, sumUp(true));
    await finishRun(tx, run, { counts });
    return { id: batch.id, run: batch.run, counts, value };
  }

  try {
    const settings = { signal, keepSettings: true, runsCallback: true };
    return await commitRuns(database, [run], (tx) => runBatch(tx as SqlTransaction), settings);
  } catch (error) {
    // Other connections may have committed writes under the batch's stamp.
    const counts = await queryJson<RunCounts>(database, sumUp(false)).catch(() => ({}));
    await failRun(database, run, error, { counts });
    throw error;
  }
}
