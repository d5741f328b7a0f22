import type { Database, Remedy } from '@red/core';
import { nextDueTime } from '../calendar/schedule.js';
import type { JobNode } from '../definition/job-graph.js';
import type { Job } from '../definition/warehouse.js';
import type { AttemptResult } from './attempt.js';
import type { JobStatus } from './job-outcome.js';
import { isAlive, type Lease, type Seen } from './lease.js';

/** A job's row in `adm.job`. Instants are milliseconds by the database's clock. */
export interface JobState {
  readonly name: string;
  readonly kind: string;
  readonly schedule?: string | undefined;
  readonly timeZone: string;
  readonly dueAt?: number | undefined;
  readonly lease?: Lease | undefined;
  readonly lastStatus?: JobStatus | undefined;
  readonly lastReason?: string | undefined;
  readonly lastRemedies?: readonly Remedy[] | undefined;
  readonly lastEndedAt?: number | undefined;
  /** For a job with `waitFor`: the latest business date that it has run for. */
  readonly lastDate?: string | undefined;
  /** For a job with `waitFor` and no schedule: the dates that it has run for, and those from before its first run. */
  readonly doneDates?: readonly string[] | undefined;
  /** For a job that checks a mart's data: what its last finished run could see. */
  readonly seen?: Seen | undefined;
  /** How many times in a row the job has thrown or, for a mart, new data has overtaken its check. */
  readonly failures: number;
  /** How many workers in a row have died while they ran it. */
  readonly deaths: number;
}

const maxDeaths = 3;
const firstBackoff = 60_000;
const maxBackoff = 15 * 60_000;
const checksWithoutBackoff = 5;

function backoff(failures: number): number {
  return Math.min(firstBackoff * 2 ** failures, maxBackoff);
}

/** Whether a worker keeps the job running all the time. It then holds up no other job. */
export function isContinuous({ kind, schedule }: Pick<JobState, 'kind' | 'schedule'>): boolean {
  return kind === 'mirror' && schedule === undefined;
}

/** Whether a worker starts the job when it sees work for it: new files, a stale mart, a complete group, or a mirror. */
export function isWatched(job: Job): boolean {
  const { kind, schedule, waitFor } = job;
  return (
    isContinuous(job) ||
    (schedule === undefined && (kind === 'folder' || kind === 'mart' || waitFor !== undefined))
  );
}

export function isDue({ dueAt }: JobState, now: number): boolean {
  return dueAt !== undefined && dueAt <= now;
}

/** Whether work that waits for the job is no cause for concern: the job is running, or its next scheduled time is still ahead. */
export function isOnTime(db: Database, state: JobState, now: number): boolean {
  return state.lease ? isAlive(db, state.lease, now) : state.schedule !== undefined && !isDue(state, now);
}

/** Takes the lease and moves `dueAt` past now, so that all scheduled times that were missed count as one. */
export function afterLeasing(state: JobState, lease: Omit<Lease, 'dueSince'>, staysDue: boolean): JobState {
  const { schedule, timeZone, dueAt } = state;
  const now = lease.startedAt;
  if (schedule !== undefined && (staysDue || !isDue(state, now))) return { ...state, lease };
  return {
    ...state,
    lease: { ...lease, dueSince: isDue(state, now) ? dueAt : undefined },
    dueAt: schedule === undefined ? undefined : nextDueTime(schedule, timeZone, now),
  };
}

interface Ending extends AttemptResult {
  /** The job itself threw, as opposed to one of its files being set aside. */
  readonly threw: boolean;
  readonly date?: string | undefined;
}

export function afterEnding(
  state: JobState,
  job: Job,
  { status, reason, remedies, threw, date }: Ending,
  now: number,
): JobState {
  const free = { ...state, lease: undefined };
  if (status === 'cancelled' || status === 'waiting')
    return { ...free, dueAt: state.lease?.dueSince ?? state.dueAt };
  const done = status === 'failed' ? undefined : date;
  const { lastDate, doneDates } = state;
  return {
    ...free,
    // A watched job that failed still has its work waiting, so without a backoff it would start again at once.
    dueAt: threw && isWatched(job) ? now + backoff(state.failures) : state.dueAt,
    lastStatus: status,
    lastReason: reason,
    lastRemedies: remedies,
    lastEndedAt: now,
    lastDate: done && done > (lastDate ?? '') ? done : lastDate,
    doneDates: done && doneDates && !doneDates.includes(done) ? [...doneDates, done] : doneDates,
    seen: state.lease?.seen,
    failures: threw ? state.failures + 1 : 0,
    deaths: 0,
  };
}

/** The job of a dead worker is due again. After three deaths in a row it is the likely cause, and counts as failed. */
export function afterWorkerDied(state: JobState, job: Job, reason: string, now: number): JobState {
  const deaths = state.deaths + 1;
  const threw = deaths >= maxDeaths;
  const status = threw ? 'failed' : 'cancelled';
  return { ...afterEnding(state, job, { status, reason, threw }, now), deaths };
}

/** Whether `job` falls due when the job called `name` ends with this status. */
export function isTriggeredBy(job: Job, name: string, status: JobStatus): boolean {
  const didWork = status === 'done' || status === 'partial';
  return didWork && job.after.includes(name) && job.schedule === undefined && !isWatched(job);
}

export function failedAncestor(
  { ancestors }: JobNode,
  states: ReadonlyMap<string, JobState>,
): string | undefined {
  return [...ancestors].find((name) => states.get(name)?.lastStatus === 'failed');
}

export function waitsForCheck(check: string): string {
  return `It waits for "${check}", which has not passed its latest data.`;
}

/**
 * A due mart whose check must run again falls due anew, which lets in the sources that have waited for it. If writes
 * keep overtaking the check, the mart backs off. They may be the check's own, made by another process.
 */
export function afterCheckOvertaken(mart: JobState, check: JobState, now: number): JobState {
  const hasPassedSinceDue = check.lastStatus === 'done' && Number(check.seen?.at) >= Number(mart.dueAt);
  const failures = mart.failures + Number(hasPassedSinceDue);
  if (!hasPassedSinceDue || failures < checksWithoutBackoff) return { ...mart, failures, dueAt: now };
  return {
    ...mart,
    failures,
    dueAt: now + backoff(failures - checksWithoutBackoff),
    lastStatus: 'waiting',
    lastReason: `${waitsForCheck(check.name)} New data came each time before the mart was refreshed.`,
  };
}

/**
 * A job waits only for ancestors that fell due no later than it did, so that a busy ancestor cannot starve it. Sources
 * that are held back do not start, and nobody waits for them.
 */
export function mayStart(
  node: JobNode,
  states: ReadonlyMap<string, JobState>,
  now: number,
  heldBack: ReadonlySet<string> = new Set(),
): boolean {
  const state = states.get(node.job.name);
  if (!state || state.lease || !isDue(state, now) || heldBack.has(state.name) || failedAncestor(node, states))
    return false;
  return [...node.ancestors].every((name) => {
    const ancestor = states.get(name);
    if (!ancestor || isContinuous(ancestor) || (heldBack.has(name) && !ancestor.lease)) return true;
    const { lease, dueAt } = ancestor;
    const since = lease ? (lease.dueSince ?? lease.startedAt) : dueAt;
    return since === undefined || since > (state.dueAt as number);
  });
}
