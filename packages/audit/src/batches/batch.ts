import { type Database, RedError, type SqlDatabase, sql } from '@red/core';
import { advise, checkInput, remedy, sqlStateOf, withLiterals } from '@red/core/internal';
import { type RunLabels, startRun } from '@red/registry';
import { runLabelsShape } from '@red/registry/internal';
import { withoutErasedKeys } from '@red/surrogate-keys/internal';
import { z } from 'zod';
import { openAudit } from '../open-audit.js';
import { adm, batchKind, stampStatement } from '../storage/names.js';
import { queryJson } from '../storage/query-value.js';

/** An open batch: a set of writes that is counted, and can be undone, as one. */
export interface Batch {
  /** Its run group, and the value of `create_batch_id` and `update_batch_id`. */
  readonly id: number;
  /** The run within that group, for `getRun` and `reverseRun`. */
  readonly run: number;
  /** SQL that puts the rest of a transaction into the batch, on any connection and for any role. */
  readonly stamp: string;
}

/** How many rows a batch wrote in one table. */
export interface WriteCounts {
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
}

/** A batch's counts, by the qualified name of each table. */
export type BatchCounts = Record<string, WriteCounts>;

export const batchId = z.int32().positive();

export async function batchOf(
  db: SqlDatabase,
  run: { id: number; group: number },
  given: string | undefined,
): Promise<Batch> {
  const { user } = given ? await db.transaction((tx) => withoutErasedKeys(tx, { user: given })) : {};
  return { id: run.group, run: run.id, stamp: withLiterals(stampStatement(db, run.group, user)) };
}

const labelsSchema = z.strictObject(runLabelsShape).omit({ dependsOn: true });

/** Opens a batch that spans transactions, connections or processes. It stays open until `closeBatch`. */
export async function openBatch(db: Database, labels: Omit<RunLabels, 'dependsOn'> = {}): Promise<Batch> {
  const checked = checkInput(labelsSchema, labels, 'The options of the batch');
  const database = await openAudit(db);
  const run = await startRun(database, { ...checked, kind: batchKind, watched: false });
  return batchOf(database, run, checked.user);
}

/** Waits for the transactions that have written in the batch, and gives its summary. Their writes stay. */
export async function closeBatch(
  db: Database,
  id: number,
  status: 'done' | 'failed' = 'done',
): Promise<BatchCounts> {
  const schema = z.object({ id: batchId, status: z.enum(['done', 'failed']) });
  checkInput(schema, { id, status }, 'The batch to close');
  const database = await openAudit(db);
  const closing = sql`select ${adm(database, 'close_batch')}(${id}, ${status})`;
  try {
    return await database.transaction((tx) => queryJson<BatchCounts>(tx, closing));
  } catch (error) {
    if (sqlStateOf(error) !== 'RA001') throw error;
    const message = advise`Batch ${id} is closed or does not exist. Nothing was changed. ${remedy.call('findRuns')} lists batches by kind.`;
    throw new RedError('BATCH_NOT_OPEN', message, { details: { batch: id } });
  }
}
