import { type Database, migrate, RedError, transact } from '@red/core';
import { advise, checkInput, remedy } from '@red/core/internal';
import { z } from 'zod';
import { checkHeartbeats } from './liveness.js';
import { type LogEntry, logEntry } from './model/log-entry.js';
import { type RunFile, type RunInfo, type RunStatus, reversalKind } from './model/run.js';
import { runId } from './model/run-labels.js';
import { runsFormat } from './store/postgres/runs-format.js';
import { type RunStore, requireRun } from './store/run-store.js';
import { runStoreOf } from './store/store-of.js';
import { type RelatedRun, walkLineage } from './walk-lineage.js';

/** All attempts at the same work, such as loading one file for one date. */
export interface RunGroup {
  readonly id: number;
  readonly file: RunFile | undefined;
  readonly businessDate: string | undefined;
  /** `done` while its data is loaded; otherwise the status of its last attempt. */
  readonly status: RunStatus;
  /** All attempts and reversals, oldest first. */
  readonly runs: readonly RunInfo[];
}

/** The loaded runs that a group depends on (`upstream`), and those that depend on it. Nearest first. */
export interface Lineage {
  readonly upstream: readonly RelatedRun[];
  readonly downstream: readonly RelatedRun[];
}

/** Runs `read` in a transaction. `dead` lists the runs that are stored as running, but whose process has died. */
export async function readingRuns<T>(
  db: Database,
  read: (store: RunStore, dead: readonly number[]) => Promise<T>,
): Promise<T> {
  await migrate(db, runsFormat);
  return transact(db, async (tx) => read(runStoreOf(tx), (await checkHeartbeats(tx)).dead));
}

/** Reads one run, or fails with `RUN_NOT_FOUND`. */
export async function getRun(db: Database, id: number): Promise<RunInfo> {
  checkInput(runId, id, 'The run');
  return readingRuns(db, (store, dead) => requireRun(store, id, dead));
}

/** Reads a group with all its runs, or fails with `RUN_NOT_FOUND`. */
export async function getRunGroup(db: Database, id: number): Promise<RunGroup> {
  checkInput(runId, id, 'The run group');
  const runs = await readingRuns(db, (store, dead) => runsOfGroup(store, id, dead));
  const { file, businessDate, status } = decidingRun(runs);
  return { id, file, businessDate, status, runs: runs.reverse() };
}

/** Finds the runs that a group was made from, and those made from it, directly or indirectly. */
export async function lineage(db: Database, group: number): Promise<Lineage> {
  checkInput(runId, group, 'The run group');
  return readingRuns(db, async (store, dead) => {
    const origin = decidingRun(await runsOfGroup(store, group, dead));
    return {
      upstream: await walkLineage(store, origin, 'upstream'),
      downstream: await walkLineage(store, origin, 'downstream'),
    };
  });
}

/** The log of a whole group, or of one run with the attempts to reverse it, oldest entry first. */
export async function runLog(db: Database, of: { run: number } | { group: number }): Promise<LogEntry[]> {
  const forms = [z.strictObject({ run: runId }), z.strictObject({ group: runId })] as const;
  const schema = z.union(forms, 'expected { run } or { group } with an id');
  const subject = checkInput(schema, of, 'The log to read');
  return readingRuns(db, async (store, dead) => {
    const group = 'group' in subject ? subject.group : (await requireRun(store, subject.run)).group;
    const runs = (await runsOfGroup(store, group, dead)).filter(
      ({ id, reverses }) => 'group' in subject || id === subject.run || reverses === subject.run,
    );
    const entries = await store.log(runs.map(({ id }) => id));
    for (const run of runs)
      if (run.status === 'failed' && run.endedAt === undefined) addProcessDied(entries, run);
    return entries;
  });
}

/** A process that died could not log that, so an entry is added to the result after the run's last one. */
function addProcessDied(entries: LogEntry[], run: RunInfo): void {
  const last = entries.findLastIndex((entry) => entry.run === run.id);
  const message = 'The process ended or fell silent before the run was finished.';
  const entry = logEntry('error', 'PROCESS_DIED', message);
  entries.splice(last + 1, 0, { run: run.id, at: entries[last]?.at ?? run.startedAt, ...entry });
}

async function runsOfGroup(store: RunStore, group: number, dead: readonly number[]): Promise<RunInfo[]> {
  const runs = await store.find({ groups: [group] }, dead);
  if (runs.length > 0) return runs;
  throw new RedError(
    'RUN_NOT_FOUND',
    advise`There is no run group ${group}. ${remedy.call('findRuns')} lists runs with their groups.`,
    { details: { group } },
  );
}

/** The run that gives a group its status. `runs` are the group's runs, newest first. */
function decidingRun(runs: readonly RunInfo[]): RunInfo {
  const attempts = runs.filter(({ kind }) => kind !== reversalKind);
  const withStatus = (status: RunStatus): RunInfo | undefined =>
    attempts.find((run) => run.status === status);
  const latest = attempts.find(({ status }) => status !== 'skipped');
  return (withStatus('done') ?? withStatus('running') ?? latest ?? runs[0]) as RunInfo;
}
