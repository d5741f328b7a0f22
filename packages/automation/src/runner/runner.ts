import type { Database } from '@red/core';
import { signalOption } from '@red/core/internal';
import { z } from 'zod';
import { ensureApplied } from '../apply/apply.js';
import { type Duration, durationSchema } from '../calendar/schedule.js';
import { type JobNode, readJobGraph } from '../definition/job-graph.js';
import type { FolderJob, Warehouse } from '../definition/warehouse.js';
import type { JobEvent } from '../jobs/job-outcome.js';
import { Settling } from '../landing/write-tracker.js';
import type { AppliedDefinition } from '../storage/automation-store.js';

export interface RunnerOptions {
  /** Only these. */
  readonly jobs?: readonly string[] | undefined;
  /** How many run side by side. 4 unless set. */
  readonly concurrency?: number | undefined;
  /** How long this process may be silent before others take its jobs. A minute unless set. */
  readonly takeoverAfter?: Duration | undefined;
  readonly signal?: AbortSignal | undefined;
  /** What it throws is ignored. */
  readonly onEvent?: ((event: JobEvent) => void) | undefined;
}

export const runnerShape = {
  jobs: z.array(z.string()).optional(),
  concurrency: z.int().min(1).max(1000).default(4),
  takeoverAfter: durationSchema.pipe(z.number().min(100)).default(60_000),
  signal: signalOption,
  onEvent: z.custom<(event: JobEvent) => void>((given) => typeof given === 'function').optional(),
};

/** What the jobs of one worker, or of one call of `runJobs`, share. */
export interface Runner {
  readonly db: Database;
  readonly warehouse: Warehouse;
  readonly applied: AppliedDefinition;
  readonly graph: readonly JobNode[];
  readonly takeoverAfter: number;
  emit(event: JobEvent): void;
  settling(job: FolderJob): Settling;
}

export async function openRunner(
  db: Database,
  warehouse: Warehouse,
  { takeoverAfter, signal, onEvent }: RunnerOptions & { readonly takeoverAfter: number },
): Promise<Runner> {
  const applied = await ensureApplied(db, warehouse, signal);
  const settlings = new Map<FolderJob, Settling>();
  return {
    db,
    warehouse,
    applied,
    graph: await readJobGraph(db, warehouse),
    takeoverAfter,
    emit(event) {
      // An observer's mistake must not leave a job claimed.
      (async () => onEvent?.(event))().catch(() => {});
    },
    settling(job) {
      const settling = settlings.get(job) ?? new Settling(job.quiet);
      settlings.set(job, settling);
      return settling;
    },
  };
}
