import { stillKnown } from '../model/timeline/business-time.js';
import type { Version } from '../model/timeline/key-history.js';
import { KnownVersions } from '../model/timeline/known-versions.js';
import type { SameRow } from '../model/timeline/revise-versions.js';

export interface Finding {
  readonly code:
    | 'EMPTY_INTERVAL'
    | 'OVERLAP'
    | 'UNMERGED_NEIGHBOURS'
    | 'UNKNOWN_RUN'
    | 'WRONG_KEY'
    | 'COUNTS';
  readonly message: string;
}

function badVersion(code: Finding['code'], { from, openedRun }: Version, problem: string): Finding {
  return { code, message: `The version from ${from} that run ${openedRun} opened ${problem}.` };
}

/** The problems in the versions of one key in one domain. `stamps` has the stamp of every committed run. */
export function* keyProblems(
  versions: readonly Version[],
  stamps: ReadonlyMap<number, string>,
  sameRow: SameRow,
): Generator<Finding> {
  for (const version of versions) {
    const { from, to, knownFrom, knownTo, openedRun, closedRun } = version;
    if (from >= to || knownFrom >= knownTo)
      yield badVersion('EMPTY_INTERVAL', version, 'does not end after it starts');
    const closedAt = closedRun === undefined ? stillKnown : stamps.get(closedRun);
    if (stamps.get(openedRun) !== knownFrom || closedAt !== knownTo)
      yield badVersion('UNKNOWN_RUN', version, 'has technical times that are not those of its runs');
  }

  if (versions.length === 1) return;
  // If two versions ever overlap or touch, they do so when the later one is opened. So check each new version's neighbours.
  const walk = new KnownVersions(versions);
  const { items } = walk.known;
  for (const { run, opened } of walk.steps()) {
    const indexes = opened.map((version) => walk.known.indexOf(version)).sort((left, right) => left - right);
    for (const index of new Set(indexes.flatMap((index) => [index, index + 1]))) {
      const [left, right] = [items[index - 1], items[index]];
      if (!left || !right) continue;
      const pair = `The versions from ${left.from} and from ${right.from}, as known at ${run.stamp},`;
      if (left.to > right.from) yield { code: 'OVERLAP', message: `${pair} overlap.` };
      if (left.to === right.from && sameRow(left.row, right.row)) {
        yield { code: 'UNMERGED_NEIGHBOURS', message: `${pair} are equal neighbours.` };
      }
    }
  }
}
