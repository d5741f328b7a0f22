import type { Fingerprint } from '../../delivery/parsed-record.js';
import { KeySet } from '../tally/key-set.js';
import { entryWords, gone, unmatchable } from './fingerprint.js';

/** Entries in order of their first bits. Bucket `b` is the words from `starts[b]` to `starts[b + 1]`. */
export interface Buckets {
  readonly entries: Int32Array;
  readonly starts: Int32Array;
}

/** Says whether to keep a key's latest entry. `placeholder` is set where that has no fingerprint. */
type Keeps = (bsk: number, placeholder: Fingerprint | undefined) => boolean;

/** Sorts the latest entry of each key into `2 ** bits` buckets. One spare entry follows the last bucket. */
export function intoBuckets(segments: readonly Int32Array[], bits: number, keeps: Keeps): Buckets {
  const starts = new Int32Array(2 ** bits + 1);
  const seen = new KeySet();
  const kept = segments
    .toReversed()
    .map((segment) => count(segment, seen, keeps, starts, 32 - bits))
    .reverse();
  for (let bucket = 1; bucket < starts.length; bucket++)
    (starts[bucket] as number) += starts[bucket - 1] as number;
  const entries = new Int32Array((starts.at(-1) as number) + entryWords);
  for (const [index, segment] of segments.entries())
    fill(segment, kept[index] as Uint8Array, entries, starts, 32 - bits);
  return { entries, starts };
}

/** Adds up the words of each bucket, and says for each entry whether it is kept. */
function count(
  segment: Int32Array,
  seen: KeySet,
  keeps: Keeps,
  sizes: Int32Array,
  shift: number,
): Uint8Array {
  const kept = new Uint8Array(segment.length / entryWords);
  for (let entry = kept.length - 1; entry >= 0; entry--) {
    const at = entry * entryWords;
    const bsk = segment[at + 3] as number;
    const isPlaceholder = segment[at] === 0 && segment[at + 1] === 0;
    const placeholder = isPlaceholder ? (segment[at + 2] === 0 ? unmatchable : gone) : undefined;
    if (!seen.add(bsk) || !keeps(bsk, placeholder)) continue;
    kept[entry] = 1;
    (sizes[(segment[at] as number) >>> shift] as number) += entryWords;
  }
  return kept;
}

/** Fills each bucket from its end, so that `ends` is left with the starts. */
function fill(
  segment: Int32Array,
  kept: Uint8Array,
  entries: Int32Array,
  ends: Int32Array,
  shift: number,
): void {
  for (let entry = 0; entry < kept.length; entry++) {
    if (kept[entry] === 0) continue;
    const at = entry * entryWords;
    const bucket = (segment[at] as number) >>> shift;
    const to = (ends[bucket] as number) - entryWords;
    ends[bucket] = to;
    for (let word = 0; word < entryWords; word++) entries[to + word] = segment[at + word] as number;
  }
}
