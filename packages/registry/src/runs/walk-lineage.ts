import { type RunInfo, stands } from './run.js';
import type { RunStore } from './run-store.js';

export interface RelatedRun extends RunInfo {
  /** 1 for a direct relation; the shortest way counts. */
  readonly distance: number;
}

/** The standing runs that `origin` builds on (`upstream`), or that build on it, nearest first. */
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
    frontier = found.filter((run) => stands(run) && run.id !== origin.id && !related.has(run.id)).reverse();
    for (const run of frontier) related.set(run.id, { ...run, distance });
  }
  return [...related.values()];
}
