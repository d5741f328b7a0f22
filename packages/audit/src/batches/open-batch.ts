import { type Database, RedError, sql } from '@red/core';
import { advise, checkInput, remedy, sqlStateOf } from '@red/core/internal';
import { type RunLabels, startRun } from '@red/registry';
import { runLabelsShape } from '@red/registry/internal';
import { z } from 'zod';
import { openAudit } from '../open-audit.js';
import { adm, batchKind } from '../storage/names.js';
import { type Batch, type BatchCounts, batchId, batchOf } from './batch.js';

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
  const [closed] = await database
    .transaction((tx) => tx.query(sql`select ${adm(database, 'close_batch')}(${id}, ${status}) as counts`))
    .catch((error: unknown) => {
      if (sqlStateOf(error) !== 'RA001') throw error;
      throw new RedError(
        'BATCH_NOT_OPEN',
        advise`Batch ${id} is closed or does not exist. Nothing was changed. ${remedy.call('findRuns')} lists batches by kind.`,
        { details: { batch: id } },
      );
    });
  return JSON.parse(closed?.counts as string);
}
