import { type Database, RedError } from '@red/core';
import { checkInput } from '@red/core/internal';
import { findRuns, type ReverseOptions } from '@red/registry';
import { reverseRunAndReport } from '@red/registry/internal';
import { openAudit } from '../open-audit.js';
import { batchKind } from '../storage/names.js';
import { type BatchCounts, batchId } from './batch.js';

/** What `undoBatch` returns. `counts` has the rows that the undo wrote. */
export interface UndoResult {
  /** The run of kind `reversal` that records the undo. */
  readonly run: number;
  readonly counts: BatchCounts;
}

/** Puts every row that a closed batch wrote back as it was, or changes nothing. */
export async function undoBatch(
  db: Database,
  id: number,
  options: Omit<ReverseOptions, 'purge'> = {},
): Promise<UndoResult> {
  checkInput(batchId, id, 'The batch to undo');
  await openAudit(db);
  const [run] = await findRuns(db, { group: id, kind: batchKind });
  if (!run) {
    const message = `There is no batch ${id}. Nothing was changed. Pass a batch's id, which is its run group.`;
    throw new RedError('BATCH_NOT_FOUND', message, { details: { batch: id } });
  }
  return reverseRunAndReport(db, run.id, options, async (_tx, reversal, logged) => {
    const { counts } = await logged(reversal.id);
    return { run: reversal.id, counts: counts as unknown as BatchCounts };
  });
}
