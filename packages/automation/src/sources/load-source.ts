import { RedError, type Source } from '@red/core';
import { historise, type LoadOptions } from '@red/historisation';
import { businessDay } from '../calendar/calendar.js';
import { calendarOf, type LoadJob, type Warehouse } from '../definition/warehouse.js';
import type { Attempt } from '../jobs/attempt.js';
import type { JobLoad } from '../jobs/job-outcome.js';

/** The business date, or business time, for a delivery that has none of its own and arrived at `instant`. */
export function momentAt(warehouse: Warehouse, { table }: LoadJob, instant: number): string {
  return table.businessTime === 'date'
    ? businessDay(calendarOf(warehouse, table), instant)
    : new Date(instant).toISOString();
}

/** Loads one delivery of a job. Its run has the job's name among its parameters. */
export async function loadSource(
  { db, emit, signal, release }: Attempt,
  job: LoadJob,
  source: Source,
  options: LoadOptions,
): Promise<JobLoad> {
  const { id, status, businessDate, counts } = await historise(db, job.table, source, {
    ...job.options,
    ...options,
    ...release?.options,
    parameters: { ...job.options.parameters, ...options.parameters, job: job.name },
    signal,
    onProgress(progress) {
      options.onProgress?.(progress);
      emit({ type: 'progress', job: job.name, progress });
    },
  });
  return { table: job.table.name, file: source.fileName, businessDate, status, run: id, counts };
}

export function failedLoad(job: LoadJob, error: unknown): JobLoad & { status: 'held' | 'failed' } {
  const table = job.table.name;
  if (!(error instanceof RedError)) return { table, status: 'failed' };
  const { run, counts } = error.details as Pick<JobLoad, 'run' | 'counts'>;
  if (error.code !== 'DELIVERY_HELD')
    return { table, status: 'failed', ...(error.code === 'CHECK_FAILED' && { run }) };
  return { table, status: 'held', run, counts };
}
