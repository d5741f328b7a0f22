import type { HoldSettings, Table } from '@red/core';
import type { ControlRecord, Counts } from '../../model/records/records.js';
import type { Target } from '../admit/open-targets.js';

const maxEndedShare = 0.2;
const maxRejectedShare = 0.05;
/** With fewer keys or records than this, the two shares above do not apply, and the limit is a half. */
const minForShares = 100;
const minKeysForHalf = 10;

/** A delivery is unusual if it ends over `share` of the keys, at least `keys`, and over `factor` times the usual most. */
const unusual = { share: 0.05, keys: 10, factor: 5 };
/** One large turnover of keys would hide a cut file for 30 loads. A turnover does not shrink the table, and a cut does. */
const unusualShrinkage = { ...unusual, share: 0.15 };
const learnsFrom = { atLeast: 5, atMost: 30 };

/** What a full delivery does to the keys that were alive on its date. */
export interface EndedKeys {
  readonly alive: number;
  readonly ended: number;
  /** The part of `ended` for which it has no record. */
  readonly lacking: number;
}

/** What the last full deliveries of a table and domain did. */
interface Usual {
  readonly deliveries: number;
  readonly mostEnded: number;
  /** The most by which one of them ended more keys than it added. */
  readonly mostShrunk: number;
}

/** What a delivery is measured against. */
export interface Thresholds {
  readonly hold: HoldSettings;
  /** Unset where nothing has been learnt, or the delivery ends too few keys for it to matter. */
  readonly usual?: Usual | undefined;
}

function learns({ learn, maxEnded }: HoldSettings): boolean {
  return learn ?? maxEnded === undefined;
}

/** A delivery that ends no more than this share of the keys is never held for that. */
export function harmlessEndedShare({ hold = {} }: Table): number {
  return Math.min(hold.maxEnded ?? maxEndedShare, learns(hold) ? unusual.share : 1);
}

export function endsOverLimit({ alive, ended }: EndedKeys, { maxEnded }: HoldSettings): boolean {
  // A delta may end keys by its delete markers. Its alive keys are not counted.
  if (maxEnded !== undefined) return alive > 0 && Math.min(ended / alive, 1) > maxEnded;
  return alive >= minForShares ? ended > maxEndedShare * alive : alive >= minKeysForHalf && ended > alive / 2;
}

function isOver(
  { share, keys, factor }: typeof unusual,
  count: number,
  alive: number,
  most: number,
): boolean {
  return count > share * alive && count >= keys && count > factor * most;
}

/** How a delivery differs from the usual ones, if it does. It is the end of a sentence. */
export function howUnusual({ alive, ended }: EndedKeys, { added }: Counts, usual: Usual): string | undefined {
  const { deliveries, mostEnded, mostShrunk } = usual;
  const none = `while none of the last ${deliveries} full deliveries`;
  if (isOver(unusual, ended, alive, mostEnded))
    return `${none} ended ${mostEnded === 0 ? 'any' : `more than ${mostEnded}`}`;
  if (!isOver(unusualShrinkage, ended - added, alive, mostShrunk)) return undefined;
  return `and add ${added}, ${none} shrank the table${mostShrunk === 0 ? '' : ` by more than ${mostShrunk}`}`;
}

export function rejectsOverLimit(
  { read, rejected }: Counts,
  { maxRejected }: HoldSettings,
  isReplay: boolean,
): boolean {
  const exceeds = (share: number): boolean => rejected / read > share;
  // All records of a replay were bad before, so it is no surprise if most still are.
  if (isReplay)
    return (
      rejected === read || (read >= minForShares && exceeds(Math.max(maxRejectedShare, maxRejected ?? 0)))
    );
  return exceeds(maxRejected ?? (read >= minForShares ? maxRejectedShare : 0.5));
}

/** The stored settings count, so that all loaders agree. Earlier runs are read only if they can decide the matter. */
export async function findThresholds(
  { layout, stores, domain, run }: Target,
  keys: EndedKeys,
): Promise<Thresholds> {
  const { hold = {} } = layout.table;
  if (!run.scope || !learns(hold) || !isOver(unusual, keys.ended, keys.alive, 0)) return { hold };
  const last = await stores.control.list({
    domain,
    modes: ['full'],
    notReversed: true,
    last: learnsFrom.atMost,
  });
  return { hold, usual: usualOf(last) };
}

/** Forced and released deliveries count: somebody has confirmed them, so the next one like them is not held. */
function usualOf(records: readonly ControlRecord[]): Usual | undefined {
  // A backfill that goes back in time finds no keys alive, so its zeros say nothing about the feed.
  const telling = records.filter(
    ({ date, counts }, index) =>
      counts.unchanged + counts.changed + counts.deleted > 0 ||
      records.slice(0, index).every((earlier) => earlier.date <= date),
  );
  if (telling.length < learnsFrom.atLeast) return undefined;
  return {
    deliveries: telling.length,
    mostEnded: Math.max(...telling.map(({ counts }) => counts.deleted)),
    mostShrunk: Math.max(0, ...telling.map(({ counts }) => counts.deleted - counts.added)),
  };
}
