import type { Database } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import type { JobLogEntry } from '../storage/automation-store.js';
import { migrateIfInstalled } from '../storage/postgres/automation-format.js';
import { withStore } from '../storage/store-of.js';

/** Which entries `jobLog` returns. */
export interface JobSearch {
  readonly job?: string | undefined;
  /** 100 unless set. */
  readonly limit?: number | undefined;
}

/** The logged outcomes of jobs, newest first. */
export async function jobLog(db: Database, search: JobSearch = {}): Promise<JobLogEntry[]> {
  const schema = z.strictObject({ job: z.string().optional(), limit: z.int32().positive().default(100) });
  const { job, limit } = checkInput(schema, search, 'The search for jobs');
  return (await migrateIfInstalled(db)) ? withStore(db, (store) => store.log(job, limit)) : [];
}
