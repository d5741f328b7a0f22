import { nextOccasion } from '../calendar/schedule.js';
import type { JobNode } from '../definition/job-graph.js';
import type { Job } from '../definition/warehouse.js';
import type { Claim, JobState } from '../storage/automation-store.js';
import type { JobStatus } from './job-outcome.js';

const maxDeaths = 3;
const firstPause = 60_000;
const longestPause = 15 * 60_000;

/** Whether a worker finds out by looking that the job has work: new files, a stale mart, a complete group. */
export function isProbed({ kind, schedule, waitFor }: Job): boolean {
  return schedule === undefined && (kind === 'folder' || kind === 'mart' || waitFor !== undefined);
}

export function isDue({ dueAt }: JobState, now: number): boolean {
  return dueAt !== undefined && dueAt <= now;
}

/** Occasions that were missed, or that pass while the job waits, count as one. */
export function claimed(state: JobState, claim: Omit<Claim, 'dueSince'>, keepsOccasion: boolean): JobState {
  const { schedule, timeZone, dueAt } = state;
  const now = claim.startedAt;
  if (schedule !== undefined && (keepsOccasion || !isDue(state, now))) return { ...state, claim };
  return {
    ...state,
    claim: { ...claim, dueSince: isDue(state, now) ? dueAt : undefined },
    dueAt: schedule === undefined ? undefined : nextOccasion(schedule, timeZone, now),
  };
}

export interface Ending {
  readonly status: JobStatus;
  readonly reason?: string | undefined;
  /** The job itself broke, rather than one of its files. */
  readonly broke: boolean;
  readonly date?: string | undefined;
}

export function ended(
  state: JobState,
  job: Job,
  { status, reason, broke, date }: Ending,
  now: number,
): JobState {
  const free = { ...state, claim: undefined };
  if (status === 'cancelled') return { ...free, dueAt: state.claim?.dueSince ?? state.dueAt };
  const done = status === 'failed' ? undefined : date;
  const { lastDate, doneDates } = state;
  return {
    ...free,
    // Its work is still there, and would start it again at once.
    dueAt:
      broke && isProbed(job) ? now + Math.min(firstPause * 2 ** state.failures, longestPause) : state.dueAt,
    lastStatus: status,
    lastReason: reason,
    lastEndedAt: now,
    lastDate: done && done > (lastDate ?? '') ? done : lastDate,
    doneDates: done && doneDates && !doneDates.includes(done) ? [...doneDates, done] : doneDates,
    failures: broke ? state.failures + 1 : 0,
    deaths: 0,
  };
}

/** The job of a dead worker is due again, unless it seems to be what kills its workers. */
export function abandoned(state: JobState, job: Job, reason: string, now: number): JobState {
  const deaths = state.deaths + 1;
  const broke = deaths >= maxDeaths;
  return { ...ended(state, job, { status: broke ? 'failed' : 'cancelled', reason, broke }, now), deaths };
}

/** Whether `job` falls due because the job `name` has ended in this way. */
export function follows(job: Job, name: string, status: JobStatus): boolean {
  const didWork = status === 'done' || status === 'partial';
  return didWork && job.after.includes(name) && job.schedule === undefined && !isProbed(job);
}

export function failedAncestor(
  { ancestors }: JobNode,
  states: ReadonlyMap<string, JobState>,
): string | undefined {
  return [...ancestors].find((name) => states.get(name)?.lastStatus === 'failed');
}

/** A job waits only for ancestors that fell due no later than it did, so that a busy one cannot starve it. */
export function mayStart(node: JobNode, states: ReadonlyMap<string, JobState>, now: number): boolean {
  const state = states.get(node.job.name);
  if (!state || state.claim || !isDue(state, now) || failedAncestor(node, states)) return false;
  return [...node.ancestors].every((name) => {
    const { claim, dueAt } = states.get(name) ?? {};
    const since = claim ? (claim.dueSince ?? claim.startedAt) : dueAt;
    return since === undefined || since > (state.dueAt as number);
  });
}
