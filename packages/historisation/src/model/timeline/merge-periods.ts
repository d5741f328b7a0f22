import type { NewVersion } from './key-history.js';
import type { SameRow } from './revise-versions.js';
import { byStart } from './timeline.js';

/** Joins those of one key's versions that touch and are the same. A period has the row of its first version. */
export function mergePeriods<Item extends Pick<NewVersion, 'from' | 'to' | 'row'>>(
  versions: readonly Item[],
  isSame: SameRow,
): Item[] {
  const periods: Item[] = [];
  for (const version of versions.toSorted(byStart)) {
    const last = periods.at(-1);
    if (last?.to === version.from && isSame(last.row, version.row))
      periods[periods.length - 1] = { ...last, to: version.to };
    else periods.push(version);
  }
  return periods;
}
