import { isKnownAt, type Version } from './key-history.js';
import { closedBy, openedBy } from './replay-history.js';
import type { SameRow } from './revise-versions.js';
import { byStart, timeline } from './timeline.js';

/** A key's versions with equal neighbours merged at every technical time, as is due once a column is gone. */
export function mergeNeighbours(versions: readonly Version[], sameRow: SameRow): Version[] {
  const runs = new Map<string, number>();
  for (const { knownFrom, openedRun, knownTo, closedRun } of versions) {
    runs.set(knownFrom, openedRun);
    if (closedRun !== undefined) runs.set(knownTo, closedRun);
  }

  const closed: Version[] = [];
  let believed: Version[] = [];
  for (const stamp of [...runs.keys()].sort()) {
    const run = { id: runs.get(stamp) as number, stamp };
    const known = versions.filter((version) => isKnownAt(version, stamp));
    const merged = timeline(
      known.map((value) => ({ from: value.from, to: value.to, date: '', commit: '', value })),
      (left, right) => sameRow(left.row, right.row),
    ).map(({ from, to, value }): Version => {
      const version = value as Version;
      const unchanged = believed.find(
        (old) => old.from === from && old.to === to && sameRow(old.row, version.row),
      );
      return unchanged ?? { ...version, from, to, ...openedBy(run) };
    });
    for (const version of believed) if (!merged.includes(version)) closed.push(closedBy(version, run));
    believed = merged;
  }
  return [...closed, ...believed].sort(byStart);
}
