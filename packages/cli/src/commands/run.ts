import { type JobEvent, type RunReport, runJobs, startWorker, type Warehouse } from '@red/automation';
import { type Database, reword } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { type ExitCode, exitCodes } from '../exit-codes.js';
import { describeCounts, describeInstant } from '../output/describe-values.js';
import { type Format, printResult } from '../output/print-listing.js';
import { withoutPasswords } from '../output/printable.js';
import { loadProgressBar } from '../output/progress-bar.js';
import { failureWording } from '../session/reword-failures.js';
import type { Session } from '../session/session.js';

interface RunFlags {
  readonly watch?: boolean;
  readonly date?: string;
  readonly retry?: boolean;
  readonly concurrency?: number;
  readonly format: Format;
}

export async function run(session: Session, flags: RunFlags, ...names: string[]): Promise<ExitCode> {
  const warehouse = await session.requiredWarehouse();
  const db = await session.orCreated('to load');
  const earlier = await failureWording(session, db);
  const options = {
    jobs: names.length > 0 ? names : undefined,
    concurrency: flags.concurrency,
    onEvent: eventPrinter(session, flags.watch === true, earlier),
  };
  if (flags.watch) return work(session, db, warehouse, options);

  const { signal } = session;
  const report = await runJobs(db, warehouse, {
    ...options,
    businessDate: flags.date,
    retry: flags.retry,
    signal,
  });
  // The errors of a job's own code are among the data here.
  const result: RunReport = JSON.parse(JSON.stringify(report), (_name, value) =>
    typeof value === 'string' ? withoutPasswords(value) : value,
  );
  const worded = await failureWording(session, db);
  await printResult(session, flags.format, result, {
    items: result.jobs,
    header: ['job', 'status', 'loads', 'reason'],
    lines: ({ job, status, loads, reason }) => [
      [job, status, loads.filter((load) => load.status === 'done').length, reason && worded(reason)],
    ],
  });
  if (signal?.aborted) return exitCodes.cancelled;
  if (result.ok) return exitCodes.done;
  if (result.jobs.some(({ loads }) => loads.some(({ file, error }) => file !== undefined && error)))
    session.output.say('After a change to the options of a source, `red run --retry` tries its files again.');
  const hasFailed = result.jobs.some(
    ({ error, loads }) =>
      (error && error.code !== 'DELIVERY_HELD') || loads.some((load) => load.status === 'failed'),
  );
  return hasFailed ? exitCodes.failed : exitCodes.attention;
}

async function work(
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
  // `stopped` reports a failure.
  io.secondSignal?.addEventListener('abort', () => void worker.stop({ timeout: 0 }).catch(() => {}));
  await worker.stopped;
  output.say('The worker has stopped.');
  return io.secondSignal?.aborted ? exitCodes.cancelled : exitCodes.done;
}

/** A worker's lines are a log, so they have the time. */
function eventPrinter(
  session: Session,
  isWorker: boolean,
  earlier: (reason: string) => string,
): (event: JobEvent) => void {
  const showProgress = loadProgressBar(session);
  return (event) => {
    if (event.type === 'progress') return showProgress(event.progress);
    session.output.clearStatus();
    const message = describeEvent(event);
    if (!message) return;
    const remedies = failureOf(event)?.remedies;
    const line = remedies ? reword({ message, remedies }, session.wording) : earlier(message);
    session.output.say(isWorker ? `${describeInstant(new Date().toISOString())}  ${line}` : line);
  };
}

function failureOf(event: JobEvent): RunReport['jobs'][number]['error'] {
  if (event.type === 'loaded') return event.load.error;
  if (event.type !== 'ended') return 'error' in event ? event.error : undefined;
  return event.outcome.error ?? event.outcome.loads.findLast(({ error }) => error)?.error;
}

function describeEvent(event: JobEvent): string | undefined {
  if (event.type === 'error') return `error ${event.error.code}: ${event.error.message}`;
  if (event.type === 'retrying') {
    return `${event.job}: ${event.error.message} Trying again in ${Math.ceil(event.delay / 1000)} s.`;
  }
  if (event.type === 'ended') {
    const { status, reason, loads } = event.outcome;
    const isTold = status === 'idle' || (loads.length > 0 && (status === 'done' || status === 'partial'));
    return isTold ? undefined : `${event.job}: ${status}${reason ? `: ${reason}` : ''}`;
  }
  if (event.type !== 'loaded' || event.load.status === 'skipped') return undefined;
  const { table, file = 'a delivery', businessDate, run, counts, error } = event.load;
  if (error) return `${event.job}: error ${error.code}: ${error.message}`;
  return `${event.job}: run ${run} loaded ${file} into ${table} for ${businessDate}: ${describeCounts(counts ?? {}) || 'no records'}.`;
}
