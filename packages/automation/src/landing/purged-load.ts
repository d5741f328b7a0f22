import type { Database } from '@red/core';
import { findRuns, type RunInfo } from '@red/registry';
import type { FileJob, FolderJob } from '../definition/warehouse.js';
import { readsLike } from './earlier-loads.js';

/** The purged load that keeps a file out, under whatever name it comes, until someone loads it by hand. */
export async function purgedLoadOf(
  db: Database,
  job: FileJob | FolderJob,
  { checksum, businessDate, dated }: { checksum: string; businessDate: string; dated: boolean },
): Promise<RunInfo | undefined> {
  const search = { kind: 'load', table: job.table.name, status: ['done', 'reversed'], checksum } as const;
  const loads = (await findRuns(db, search)).filter((run) => readsLike(job, run));
  const done = loads.filter(({ status }) => status === 'done');
  return loads.find(({ purgedBy, businessDate: purgedDate }) => {
    if (purgedBy === undefined || done.some(({ id }) => id > purgedBy)) return false;
    // Where another load of the same content was kept, the purge was about the date, and not about the content.
    return done.length === 0 || !dated || purgedDate === businessDate;
  });
}
