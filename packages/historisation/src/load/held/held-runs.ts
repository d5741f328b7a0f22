import { type Database, RedError, type Table, type Transaction, transact } from '@red/core';
import { getRun, type LogEntry, type RunInfo } from '@red/registry';
import { findRunsWithin, runLogWithin } from '@red/registry/internal';
import { storageOf } from '../../store/storage-of.js';
import { domainOfRun } from '../plan/describe-run.js';
import { type HeldNote, noteIn } from './held-note.js';

/** A held run, with what its log says of it. */
export interface HeldRun {
  readonly run: RunInfo;
  /** Its `DELIVERY_HELD`. */
  readonly error: LogEntry | undefined;
  /** Unset for a replay, and for a run of an earlier release of RED. */
  readonly note: HeldNote | undefined;
}

/** A run that came after a held one. */
interface LaterRun extends RunInfo {
  readonly isFull: boolean;
}

export async function withLogs(tx: Transaction, runs: readonly RunInfo[]): Promise<HeldRun[]> {
  const log =
    runs.length > 0
      ? await runLogWithin(
          tx,
          runs.map(({ id }) => id),
        )
      : [];
  return runs.map((run) => ({
    run,
    error: log.findLast((entry) => entry.run === run.id && entry.level === 'error'),
    note: noteIn(log, run.id),
  }));
}

/** Fails unless the run was held. `replacedBy` is the load that has taken its place, if any. */
export async function findHeldRun(
  db: Database,
  id: number,
): Promise<HeldRun & { replacedBy: number | undefined }> {
  const run = await getRun(db, id);
  if (run.status !== 'held' || run.kind !== 'load')
    throw new RedError(
      'INVALID_OPTIONS',
      `Run ${id} is no held delivery: it is a ${run.kind}, and ${run.status}. Nothing was changed.`,
    );
  return transact(db, async (tx) => {
    const [held] = (await withLogs(tx, [run])) as [HeldRun];
    const later = await loadsSince(tx, run.table as string, run.startedAt);
    return { ...held, replacedBy: later.findLast((each) => replaces(each, held))?.id };
  });
}

/** The table's loads that are in force, newest first. */
export async function loadsSince(
  tx: Transaction,
  table: Table['name'],
  startedFrom: string,
): Promise<LaterRun[]> {
  const storage = storageOf(tx);
  const [runs, stored] = await Promise.all([
    findRunsWithin(tx, { kind: 'load', table, statuses: ['done'], startedFrom }),
    storage.catalog.definition(table),
  ]);
  const query = { runs: runs.map(({ id }) => id), modes: ['full'] } as const;
  const full = new Set((stored ? await storage.table(stored).control.list(query) : []).map(({ run }) => run));
  return runs.map((run) => ({ ...run, isFull: full.has(run.id) }));
}

/** Whether a later run is another attempt at a held delivery, a full delivery of its date, or a new reading of its live source. */
export function replaces(later: LaterRun, { run, note }: HeldRun): boolean {
  if (later.id <= run.id || domainOfRun(later) !== domainOfRun(run)) return false;
  const { retryOf, releases, job, comparison } = later.parameters;
  if (later.group === run.group || retryOf === run.id || releases === run.id) return true;
  if (later.isFull && note?.options.mode !== 'delta' && later.businessDate === run.businessDate) return true;
  if (!note?.isLive || later.file || job !== run.parameters.job) return false;
  // A poll reads only what changed, so it does not stand for a reading of all rows.
  return later.isFull || comparison === true || (job !== undefined && note.options.mode === 'delta');
}
