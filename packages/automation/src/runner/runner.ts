import type { Database } from '@red/core';
import { callbackOption, signalOption } from '@red/core/internal';
import { z } from 'zod';
import { ensureApplied } from '../apply/apply.js';
import { type Duration, durationSchema } from '../calendar/schedule.js';
import type { FailureHook } from '../definition/failure-hook.js';
import { type JobNode, jobGraph } from '../definition/job-graph.js';
import { checkWarehouse, type FolderJob, type Warehouse } from '../definition/warehouse.js';
import type { JobEvent } from '../jobs/job-outcome.js';
import { type MartGuards, martGuards } from '../jobs/mart-guard.js';
import type { LandingFolder } from '../landing/scan-folder.js';
import { WriteTracker } from '../landing/write-tracker.js';
import type { AppliedDefinition } from '../storage/automation-store.js';
import { readMarts } from '../storage/read-marts.js';
import { FailureAlerts } from './failure-alerts.js';

export interface RunnerOptions {
  /** Only the jobs with these names. */
  readonly jobs?: readonly string[] | undefined;
  /** How many jobs run at the same time. 4 unless set. */
  readonly concurrency?: number | undefined;
  /** How long this process may fail to renew a lease before another takes the job over. A minute unless set. */
  readonly takeoverAfter?: Duration | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called as jobs start, load and end. Errors that it throws are ignored. */
  readonly onEvent?: ((event: JobEvent) => void) | undefined;
  /** Called for each failure, as is the warehouse's own `onFailure`. No job waits for it. */
  readonly onFailure?: FailureHook | undefined;
}

export const runnerShape = {
  jobs: z.array(z.string()).optional(),
  concurrency: z.int().min(1).max(1000).default(4),
  takeoverAfter: durationSchema.pipe(z.number().min(100)).default(60_000),
  signal: signalOption,
  onEvent: callbackOption,
  onFailure: callbackOption,
};

/** What the jobs of one worker, or of one call of `runJobs`, share. */
export interface Runner {
  readonly db: Database;
  readonly warehouse: Warehouse;
  readonly applied: AppliedDefinition;
  readonly graph: readonly JobNode[];
  readonly guards: MartGuards;
  readonly takeoverAfter: number;
  readonly alerts: FailureAlerts;
  emit(event: JobEvent): void;
  folder(job: FolderJob): LandingFolder;
}

export async function openRunner(
  db: Database,
  warehouse: Warehouse,
  { takeoverAfter, signal, onEvent, onFailure }: RunnerOptions & { readonly takeoverAfter: number },
): Promise<Runner> {
  checkWarehouse(warehouse);
  const applied = await ensureApplied(db, warehouse, signal);
  const marts = await readMarts(db);
  const graph = jobGraph(warehouse, marts);
  const folders = new Map<FolderJob, LandingFolder>();
  const hooks = [warehouse.onFailure, onFailure].filter((hook) => hook !== undefined);
  const alerts = new FailureAlerts(hooks, (error) => emit({ type: 'error', error }));
  function emit(event: JobEvent): void {
    if (event.type === 'ended') alerts.send(event.outcome);
    // An error in the listener must not end a job without releasing its lease.
    (async () => onEvent?.(event))().catch(() => {});
  }
  return {
    db,
    warehouse,
    applied,
    graph,
    guards: martGuards(graph, marts),
    takeoverAfter,
    alerts,
    emit,
    folder(job) {
      const { version } = applied;
      const folder = folders.get(job) ?? { db, warehouse, job, version, writes: new WriteTracker(job.quiet) };
      folders.set(job, folder);
      return folder;
    },
  };
}
