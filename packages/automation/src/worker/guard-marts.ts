import type { JobNode } from '../definition/job-graph.js';
import { isLoadJob } from '../definition/warehouse.js';
import { afterCheckOvertaken, failedAncestor, isDue, type JobState } from '../jobs/job-state.js';
import { type LockedJobs, makeDue } from '../runner/locked-jobs.js';
import type { Runner } from '../runner/runner.js';

/** The jobs that must not start now, for the sake of marts that come after a check. */
export interface HeldBack {
  /** Marts whose data a check has yet to pass. */
  readonly marts: Set<string>;
  /** Sources that fell due after such a mart. They let its checks and its refresh go first, or those might never finish. */
  readonly sources: Set<string>;
}

/** Makes the checks of due marts run on the data that they have not seen, whoever loaded it. */
export async function guardMarts(
  { graph, guards }: Runner,
  jobs: LockedJobs,
  nodes: readonly JobNode[],
): Promise<HeldBack> {
  const stateOf = (name: string): JobState => jobs.states.get(name) as JobState;
  const isPending = (name: string): boolean => !!stateOf(name).lease || isDue(stateOf(name), jobs.now);
  const held: HeldBack = { marts: new Set(), sources: new Set() };
  for (const node of nodes) {
    const { name } = node.job;
    if (!guards.has(name) || !isPending(name)) continue;
    let isUnderWay = true;
    for (const guard of stateOf(name).lease ? [] : (guards.get(name) ?? [])) {
      const { check } = guard;
      const { lease, seen } = stateOf(check.name);
      if (!lease && !(await jobs.hasUnseenData(guard, seen))) continue;
      held.marts.add(name);
      if (!isPending(check.name) && check.schedule === undefined && check.waitFor === undefined) {
        await makeDue(jobs, [check]);
        await jobs.put(afterCheckOvertaken(stateOf(name), stateOf(check.name), jobs.now));
      }
      // Sources do not wait for a check's next scheduled time, or for another worker, which may be gone.
      isUnderWay &&= isPending(check.name) && nodes.some(({ job }) => job === check);
    }

    const before = graph.map(({ job }) => job).filter((job) => node.ancestors.has(job.name));
    // A job that waits for a group needs the sources to go on.
    const awaitsGroup = before.some((job) => job.waitFor !== undefined && isDue(stateOf(job.name), jobs.now));
    if (!isUnderWay || awaitsGroup || !isPending(name) || failedAncestor(node, jobs.states)) continue;
    const { lease, dueAt } = stateOf(name);
    const since = Number(lease ? (lease.dueSince ?? lease.startedAt) : dueAt);
    for (const source of before.filter(isLoadJob))
      if (Number(stateOf(source.name).dueAt) > since) held.sources.add(source.name);
  }
  return held;
}
