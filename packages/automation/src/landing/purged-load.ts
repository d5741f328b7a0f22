import type { Database } from '@red/core';
import { purgedLoadAmong } from '@red/historisation/internal';
import { findRuns, type RunInfo } from '@red/registry';
import type { FileJob, FolderJob } from '../definition/warehouse.js';
import { readsLike } from './earlier-loads.js';

/** The purged load that keeps a file out, under whatever name it comes, until someone loads it by hand. */
export async function purgedLoadOf(
  db: Database,
  job: FileJob | FolderJob,
  { checksum, businessDate, dated }: { checksum: string; businessDate: string; dated: boolean },
): Promise<RunInfo | undefined> {
  const search = { kind: 'load', table: job.table.name, checksum };
  // A feed may have sent one content, such as an empty delta, any number of times.
  const reversed = await findRuns(db, { ...search, status: 'reversed' });
  if (reversed.every(({ purgedBy }) => purgedBy === undefined)) return undefined;
  const done = await findRuns(db, { ...search, status: 'done' });
  const loads = [...reversed, ...done].filter((run) => readsLike(job, run));
  return purgedLoadAmong(loads, dated ? businessDate : undefined);
}
