import { type Database, migrate, RedError, transact } from '@red/core';
import { advise, checkInput, remedy } from '@red/core/internal';
import { z } from 'zod';
import { type LogEntry, logEntry } from './log-entry.js';
import { runsFormat } from './postgres/runs-format.js';
import { requireRun } from './require-run.js';
import { type RunFile, type RunInfo, type RunStatus, reversalKind } from './run.js';
import { runId } from './run-labels.js';
import type { RunStore } from './run-store.js';
import { runStoreOf } from './store-of.js';
import { type RelatedRun, walkLineage } from './walk-lineage.js';
import { takePulses } from './watch.js';

export interface RunGroup {
  readonly id: number;
  readonly file: RunFile | undefined;
  readonly businessDate: string | undefined;
  /** `done` while its data is loaded; otherwise the status of its last attempt. */
  readonly status: RunStatus;
  /** All attempts and reversals, oldest first. */
  readonly runs: readonly RunInfo[];
}

/** Standing runs, nearest first. */
export interface Lineage {
  readonly upstream: readonly RelatedRun[];
  readonly downstream: readonly RelatedRun[];
}

/** `dead` are the runs that were left running by a process which is gone. */
export async function readingRuns<T>(
  db: Database,
  read: (store: RunStore, dead: readonly number[]) => Promise<T>,
): Promise<T> {
  await migrate(db, runsFormat);
  return transact(db, async (tx) => read(runStoreOf(tx), (await takePulses(tx)).dead));
}

export async function getRun(db: Database, id: number): Promise<RunInfo> {
  checkInput(runId, id, 'The run');
  return readingRuns(db, (store, dead) => requireRun(store, id, dead));
}

export async function getRunGroup(db: Database, id: number): Promise<RunGroup> {
  checkInput(runId, id, 'The run group');
  const runs = await readingRuns(db, (store, dead) => runsOfGroup(store, id, dead));
  const { file, businessDate, status } = leadingRun(runs);
  return { id, file, businessDate, status, runs: runs.reverse() };
}

/** What a run group was made from, and what was made from it, however indirectly. */
export async function lineage(db: Database, group: number): Promise<Lineage> {
  checkInput(runId, group, 'The run group');
  return readingRuns(db, async (store, dead) => {
    const origin = leadingRun(await runsOfGroup(store, group, dead));
    return {
      upstream: await walkLineage(store, origin, 'upstream'),
      downstream: await walkLineage(store, origin, 'downstream'),
    };
  });
}

/** The log of a whole group, or of one run with the attempts to reverse it, oldest entry first. */
export async function runLog(db: Database, of: { run: number } | { group: number }): Promise<LogEntry[]> {
  const forms = [z.strictObject({ run: runId }), z.strictObject({ group: runId })] as const;
  const subject = checkInput(
    z.union(forms, 'expected { run } or { group } with an id'),
    of,
    'The log to read',
  );
  return readingRuns(db, async (store, dead) => {
    const group = 'group' in subject ? subject.group : (await requireRun(store, subject.run)).group;
    const runs = (await runsOfGroup(store, group, dead)).filter(
      ({ id, reverses }) => 'group' in subject || id === subject.run || reverses === subject.run,
    );
    const entries = await store.log(runs.map(({ id }) => id));
    for (const run of runs) if (run.status === 'failed' && run.endedAt === undefined) noteDeath(entries, run);
    return entries;
  });
}

/** A dead process wrote no last entry, so one is put after the last that it did write. */
function noteDeath(entries: LogEntry[], run: RunInfo): void {
  const last = entries.findLastIndex((entry) => entry.run === run.id);
  const entry = logEntry(
    'error',
    'PROCESS_DIED',
    'The process ended or fell silent before the run was finished.',
  );
  entries.splice(last + 1, 0, { run: run.id, at: entries[last]?.at ?? run.startedAt, ...entry });
}

async function runsOfGroup(store: RunStore, group: number, dead: readonly number[]): Promise<RunInfo[]> {
  const runs = await store.find({ groups: [group] }, dead);
  if (runs.length > 0) return runs;
  throw new RedError(
    'RUN_NOT_FOUND',
    advise`There is no run group ${group}. ${remedy.call('findRuns')} lists runs with their groups.`,
    {
      details: { group },
    },
  );
}

/** Of a group's runs, newest first, the one that says how the group stands. */
function leadingRun(runs: readonly RunInfo[]): RunInfo {
  const attempts = runs.filter(({ kind }) => kind !== reversalKind);
  const withStatus = (status: RunStatus): RunInfo | undefined =>
    attempts.find((run) => run.status === status);
  const latest = attempts.find(({ status }) => status !== 'skipped');
  return (withStatus('done') ?? withStatus('running') ?? latest ?? runs[0]) as RunInfo;
}
