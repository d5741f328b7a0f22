import { type JobEvent, type RunReport, runJobs, startWorker, type Warehouse } from '@red/automation';
import { type Database, type Remedy, reword } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { describeCounts, describeInstant } from '../output/describe-values.js';
import { byColumns } from '../output/print-listing.js';
import { withoutPasswords } from '../output/printable.js';
import { loadProgressBar } from '../output/progress-bar.js';
import type { Session } from '../session/session.js';

interface RunFlags {
  readonly watch?: boolean;
  readonly date?: string;
  readonly retry?: boolean;
  readonly concurrency?: number;
}

export async function run(session: Session, flags: RunFlags, ...names: string[]): Promise<ExitCode> {
  const { watch = false, date, retry, concurrency } = flags;
  const warehouse = await session.requiredWarehouse();
  const db = await session.openOrCreate('to load');
  const jobs = names.length > 0 ? names : undefined;
  const options = { jobs, concurrency, onEvent: await eventPrinter(session, watch) };
  if (watch) return runWorker(session, db, warehouse, options);

  const { signal } = session;
  const report = await runJobs(db, warehouse, { ...options, businessDate: date, retry, signal });
  return printReport(session, report);
}

export async function printReport(session: Session, report: RunReport): Promise<ExitCode> {
  // The report quotes errors of the user's own code, which may hold a connection string.
  const result: RunReport = JSON.parse(JSON.stringify(report), (_name, value) =>
    typeof value === 'string' ? withoutPasswords(value) : value,
  );
  const listing = byColumns(result.jobs, {
    job: ({ job }) => job,
    status: ({ status }) => status,
    loads: ({ loads }) => loads.filter((load) => load.status === 'done').length,
    reason: ({ reason, remedies = [] }) => reason && reword({ message: reason, remedies }, session.wording),
  });
  await session.printResult(result, listing);
  if (session.signal?.aborted) return exitCodes.cancelled;
  if (result.ok) return exitCodes.done;
  if (result.jobs.some(({ loads }) => loads.some(({ file, error }) => file !== undefined && error)))
    session.output.say('After a change to the options of a source, `red run --retry` tries its files again.');
  const hasFailed = result.jobs.some(
    ({ error, loads }) =>
      (error && !error.code.startsWith('DELIVERY_')) ||
      loads.some((load) => load.status === 'failed' && load.error?.code !== 'DELIVERY_CHANGED'),
  );
  return hasFailed ? exitCodes.failed : exitCodes.attention;
}

async function runWorker(
  { io, output, signal }: Session,
  db: Database,
  warehouse: Warehouse,
  options: Parameters<typeof startWorker>[2],
): Promise<ExitCode> {
  throwIfCancelled(signal);
  const worker = await startWorker(db, warehouse, { ...options, signal });
  output.say('The worker is running. Ctrl-C stops it.');
  signal?.addEventListener('abort', () =>
    output.say('Stopping once the running jobs are done. Ctrl-C again cancels them.'),
  );
  // An error of `stop` is ignored here, because `worker.stopped` rejects with it too.
  io.secondSignal?.addEventListener('abort', () => void worker.stop({ timeout: 0 }).catch(() => {}));
  await worker.stopped;
  output.say('The worker has stopped.');
  return io.secondSignal?.aborted ? exitCodes.cancelled : exitCodes.done;
}

/** Prints one line for each event that matters. A worker's output is a log, so its lines begin with the time. */
export async function eventPrinter(session: Session, isWorker: boolean): Promise<(event: JobEvent) => void> {
  const showProgress = await loadProgressBar(session.output);
  return (event) => {
    if (event.type === 'progress') return showProgress(event.progress);
    session.output.clearStatus();
    const message = describeEvent(event);
    if (!message) return;
    const line = reword({ message, remedies: remediesOf(event) ?? [] }, session.wording);
    session.output.say(isWorker ? `${describeInstant(new Date().toISOString())}  ${line}` : line);
  };
}

function remediesOf(event: JobEvent): readonly Remedy[] | undefined {
  if (event.type === 'ended') return event.outcome.remedies;
  if (event.type === 'loaded') return event.load.error?.remedies;
  return 'error' in event ? event.error.remedies : undefined;
}

function describeEvent(event: JobEvent): string | undefined {
  if (event.type === 'error') return `error ${event.error.code}: ${event.error.message}`;
  if (event.type === 'notice') return `${event.job}: ${event.message}`;
  if (event.type === 'retrying') {
    return `${event.job}: ${event.error.message} Trying again in ${Math.ceil(event.delay / 1000)} s.`;
  }
  if (event.type === 'ended') {
    const { status, reason, loads } = event.outcome;
    const isReported = status === 'idle' || (loads.length > 0 && (status === 'done' || status === 'partial'));
    return isReported ? undefined : `${event.job}: ${status}${reason ? `: ${reason}` : ''}`;
  }
  if (event.type !== 'loaded' || event.load.status === 'skipped') return undefined;
  const { table, file = 'a delivery', businessDate, run, counts, error } = event.load;
  if (error) return `${event.job}: error ${error.code}: ${error.message}`;
  return `${event.job}: run ${run} loaded ${file} into ${table} for ${businessDate}: ${describeCounts(counts ?? {}) || 'no records'}.`;
}
