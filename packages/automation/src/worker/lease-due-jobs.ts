import type { JobNode } from '../definition/job-graph.js';
import type { Job } from '../definition/warehouse.js';
import { isContinuous, isWatched, type JobState, mayStart } from '../jobs/job-state.js';
import type { Lease } from '../jobs/lease.js';
import type { LockedJobs } from '../runner/locked-jobs.js';
import type { Runner } from '../runner/runner.js';
import { guardMarts } from './guard-marts.js';
import type { Watcher } from './watcher.js';

export interface LeasedJob {
  readonly job: Job;
  readonly lease: Lease;
  readonly businessDate: string | undefined;
}

/** Folders are watched one by one, so files that land together are noticed up to this many milliseconds apart. */
const sameArrivalWindow = 2000;

/**
 * Marks the jobs that the watcher has found work for as due. Then leases those that may start, longest due first.
 * `capacity` is unset while the worker stops.
 */
export async function leaseDueJobs(
  runner: Runner,
  jobs: LockedJobs,
  nodes: readonly JobNode[],
  watcher: Watcher,
  capacity: number | undefined,
): Promise<LeasedJob[]> {
  const stateOf = ({ name }: Job): JobState => jobs.states.get(name) as JobState;
  for (const { job } of nodes.filter((node) => isWatched(node.job))) {
    if (stateOf(job).lease) continue;
    // Once the done dates are stored, every other date that becomes complete gets a run, in whatever order.
    const doneDates = !stateOf(job).doneDates && watcher.doneDates(job, stateOf(job));
    if (doneDates) await jobs.put({ ...stateOf(job), doneDates });
    const state = stateOf(job);
    const hasWork = watcher.hasWork(job, state);
    if (hasWork && state.dueAt === undefined) await jobs.put({ ...state, dueAt: jobs.now });
    // Its date has been run by hand, or reversed. If the job stayed due, the jobs after it would wait for ever.
    else if (!hasWork && job.waitFor !== undefined && state.dueAt !== undefined)
      await jobs.put({ ...state, dueAt: undefined });
  }

  const leased: LeasedJob[] = [];
  if (capacity === undefined) return leased;
  const held = await guardMarts(runner, jobs, nodes);
  // A parent's file that arrived together with the child's may become complete a moment later.
  const awaitsFiles = ({ job, ancestors }: JobNode): boolean =>
    [...ancestors].some((name) => {
      const since = watcher.arrivingFor(name);
      return (
        since !== undefined &&
        !held.sources.has(name) &&
        since + sameArrivalWindow >= jobs.now - Number(stateOf(job).dueAt)
      );
    });
  const ready = nodes
    .filter(
      (node) =>
        mayStart(node, jobs.states, jobs.now, held.sources) &&
        !held.marts.has(node.job.name) &&
        !awaitsFiles(node),
    )
    .map(({ job }) => job);
  for (const job of ready.sort((left, right) => Number(stateOf(left).dueAt) - Number(stateOf(right).dueAt))) {
    const businessDate = watcher.dateFor(job, stateOf(job));
    const isFull = !isContinuous(job) && leased.filter((each) => !isContinuous(each.job)).length >= capacity;
    if (isFull || (job.waitFor !== undefined && businessDate === undefined)) continue;
    leased.push({ job, businessDate, lease: await jobs.takeLease(job, false) });
  }
  return leased;
}
