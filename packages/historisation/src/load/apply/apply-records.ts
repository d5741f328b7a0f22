import type { ClassifiedRecords } from '../classify/classify-records.js';
import { outcomes } from '../tally/record-tally.js';
import type { HistoryWriter } from './history-writer.js';
import type { StagingWriter } from './staging-writer.js';

/** Writes a batch: statements go to history, each record to staging with its outcome, and rejects to the error table. */
export async function applyRecords(
  { keys, duplicates, rejected }: ClassifiedRecords,
  history: HistoryWriter,
  staging: StagingWriter,
): Promise<void> {
  if (rejected.length > 0) await staging.reject(rejected);
  for (const [record, acceptedInstead] of duplicates)
    staging.add(record, outcomes.duplicate, acceptedInstead);
  await history.writeRecords(keys, (record, outcome) => staging.add(record, outcome));
  staging.flush();
}
