import { groupBy, inBatches } from '../../model/batches.js';
import type { Counts } from '../../model/records/records.js';
import { overlay } from '../../model/timeline/intervals.js';
import { byStart } from '../../model/timeline/timeline.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { Target } from '../admit/open-targets.js';
import type { HistoryWriter } from '../apply/history-writer.js';
import type { MissingKeys } from './missing-keys.js';

const maxListedKeys = 1000;

/** What a load does to the keys that the table has. */
export interface Effects {
  /** The number of keys that it ends, by a delete marker or by lacking them. */
  readonly ended: number;
  /** The first of those keys, and of the keys whose row it changes. */
  readonly ends: readonly number[];
  readonly changes: readonly number[];
}

/** Call it once the delivery's records are written. `counts` are those of the records. */
export async function findEffects(
  { stores, layout, run, domain, isFirstRun }: Target,
  history: HistoryWriter,
  missing: MissingKeys,
  counts: Counts,
): Promise<Effects> {
  const { ended, keys } = await missing.countExactly(counts.deleted);
  const ends = new Set(keys.slice(0, maxListedKeys));
  const changes = new Set<number>();
  const hasAll = (): boolean =>
    ends.size >= Math.min(ended, maxListedKeys) && changes.size >= Math.min(counts.changed, maxListedKeys);
  for (const batch of isFirstRun ? [] : inBatches(keysIn(history.touched().keys))) {
    if (hasAll()) break;
    const found = await stores.history.select({ domain, keys: batch, knownAt: 'ever', changedBy: [run.id] });
    found.sort((left, right) => left.bsk - right.bsk || byStart(left, right));
    for (const [bsk, versions] of groupBy(found, (version) => version.bsk)) {
      const closed = versions.filter(({ closedRun }) => closedRun === run.id);
      const opened = versions.filter(({ openedRun }) => openedRun === run.id);
      const parts = overlay(closed, opened);
      if (parts.some(({ left, right }) => left && !right)) ends.add(bsk);
      else if (parts.some(({ left, right }) => left && right && !layout.mergeable(left.row, right.row)))
        changes.add(bsk);
    }
  }
  return { ended, ends: [...ends].slice(0, maxListedKeys), changes: [...changes].slice(0, maxListedKeys) };
}
