import type { Database, Transaction } from '@red/core';
import { checkInput } from '@red/core/internal';
import { z } from 'zod';
import { instantSchema, onFirstUse, storableName } from '../schemas.js';
import type { LogEntry } from './model/log-entry.js';
import { type RunInfo, runStatuses } from './model/run.js';
import { type RunSearch, runId, runLabelsShape } from './model/run-labels.js';
import { readingRuns } from './read-runs.js';
import type { RunFilter } from './store/run-store.js';
import { runStoreOf } from './store/store-of.js';

const schema = onFirstUse(() =>
  z.strictObject({
    ...runLabelsShape,
    group: runId.optional(),
    kind: storableName.optional(),
    table: storableName.optional(),
    file: storableName.optional(),
    checksum: storableName.optional(),
    status: z.preprocess((given) => [given].flat(), z.array(z.enum(runStatuses))).optional(),
    startedFrom: instantSchema().optional(),
    startedTo: instantSchema().optional(),
    businessFrom: z.iso.date().optional(),
    businessTo: z.iso.date().optional(),
    before: runId.optional(),
    limit: z.int32().positive().optional(),
  }),
);

/** Lists the runs that meet the conditions, newest first. A run whose process died counts as failed. */
export async function findRuns(db: Database, search: RunSearch = {}): Promise<RunInfo[]> {
  const { group, status, ...rest } = checkInput(schema(), search, 'The search for runs');
  const filter = { ...rest, groups: group === undefined ? undefined : [group], statuses: status };
  return readingRuns(db, (store, dead) => store.find(filter, dead));
}

/** Like `findRuns`, inside a transaction. A run whose process died may still be shown as `running`. */
export function findRunsWithin(tx: Transaction, filter: RunFilter): Promise<RunInfo[]> {
  return runStoreOf(tx).find(filter);
}

/** The log entries of these runs, oldest first, inside a transaction. */
export function runLogWithin(tx: Transaction, runs: readonly number[]): Promise<LogEntry[]> {
  return runStoreOf(tx).log(runs);
}
