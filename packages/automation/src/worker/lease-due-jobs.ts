import type { JobNode } from '../definition/job-graph.js';
import type { Job } from '../definition/warehouse.js';
import { isProbed, mayStart } from '../jobs/job-state.js';
import type { Board } from '../runner/locked-jobs.js';
import type { Claim, JobState } from '../storage/automation-store.js';
import type { Lookout } from './watcher.js';

export interface Start {
  readonly job: Job;
  readonly claim: Claim;
  readonly businessDate: string | undefined;
}

/** Folders are watched one by one, so files that land together are noticed up to this many milliseconds apart. */
const cameTogether = 2000;

/** Makes due the jobs that the lookout has work for, and claims those that may start, longest due first. */
export async function claimJobs(
  board: Board,
  nodes: readonly JobNode[],
  lookout: Lookout,
  capacity: number,
): Promise<Start[]> {
  const stateOf = ({ name }: Job): JobState => board.states.get(name) as JobState;
  for (const { job } of nodes.filter((node) => isProbed(node.job))) {
    if (stateOf(job).claim) continue;
    // Once these are stored, any other date that becomes complete gets its run, in whatever order.
    const doneDates = !stateOf(job).doneDates && lookout.doneDates(job, stateOf(job));
    if (doneDates) await board.put({ ...stateOf(job), doneDates });
    const state = stateOf(job);
    const hasWork = lookout.hasWork(job, state);
    if (hasWork && state.dueAt === undefined) await board.put({ ...state, dueAt: board.now });
    // Its date was done by hand, or reversed. Left due, it would hold up its dependants.
    else if (!hasWork && job.waitFor !== undefined && state.dueAt !== undefined)
      await board.put({ ...state, dueAt: undefined });
  }

  const starts: Start[] = [];
  // A parent's file that came with the child's may become complete a moment after it.
  const awaitsFiles = ({ job, ancestors }: JobNode): boolean =>
    [...ancestors].some((name) => {
      const since = lookout.arrivingFor(name);
      return since !== undefined && since + cameTogether >= board.now - Number(stateOf(job).dueAt);
    });
  const ready = nodes
    .filter((node) => mayStart(node, board.states, board.now) && !awaitsFiles(node))
    .map(({ job }) => job);
  for (const job of ready.sort((left, right) => Number(stateOf(left).dueAt) - Number(stateOf(right).dueAt))) {
    const businessDate = lookout.dateFor(job, stateOf(job));
    if (starts.length >= capacity || (job.waitFor !== undefined && businessDate === undefined)) continue;
    starts.push({ job, businessDate, claim: await board.claim(job, false) });
  }
  return starts;
}
