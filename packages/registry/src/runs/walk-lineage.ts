import { isLoaded, type RunInfo } from './model/run.js';
import type { RunStore } from './store/run-store.js';

/** A run in the result of `lineage`. */
export interface RelatedRun extends RunInfo {
  /** The number of dependencies on the shortest path: 1 for a direct one. */
  readonly distance: number;
}

/** The loaded runs that `origin` depends on (`upstream`), or that depend on it, nearest first. */
export async function walkLineage(
  store: RunStore,
  origin: RunInfo,
  direction: 'upstream' | 'downstream',
): Promise<RelatedRun[]> {
  const related = new Map<number, RelatedRun>();
  let frontier = [origin];
  for (let distance = 1; frontier.length > 0; distance++) {
    const relation =
      direction === 'upstream'
        ? { groups: frontier.flatMap((run) => run.dependsOn) }
        : { dependsOn: frontier.map((run) => run.group) };
    const found = await store.find({ ...relation, statuses: ['done'] });
    frontier = found.filter((run) => isLoaded(run) && run.id !== origin.id && !related.has(run.id)).reverse();
    for (const run of frontier) related.set(run.id, { ...run, distance });
  }
  return [...related.values()];
}
