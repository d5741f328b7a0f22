import { compareText } from '@red/core';
import type { Claim } from '../timeline/key-history.js';
import type { SameRow } from '../timeline/revise-versions.js';
import { byStart, compareSequences } from '../timeline/timeline.js';
import type { Problem, ReadRecord } from './record-reader.js';

export type Verdict<Item> =
  /** In order of time. The other records are duplicates. */
  | { readonly accepted: readonly Item[] }
  /** All of the key's records are rejected; this is the reason for those that have none of their own. */
  | { readonly problem: Problem };

const siblingRejected: Problem = {
  code: 'KEY_REJECTED',
  reason: 'has the key of another record that is rejected',
};
const conflict: Problem = {
  code: 'CONFLICTING_ROWS',
  reason: 'has the same key as a record with other values',
};
const overlap: Problem = { code: 'OVERLAPPING_VALIDITY', reason: 'has a key whose records overlap in time' };

/** Decides on all the records that one delivery has for one key. Their order does not matter. */
export function judgeRecords<Item extends ReadRecord>(
  records: readonly Item[],
  identical: SameRow,
  ownValidity: boolean,
): Verdict<Item> {
  if (records.some(({ problem }) => problem)) return { problem: siblingRejected };
  if (records.length === 1) return { accepted: records };

  const claimOf = (record: Item): Claim => record.claim as Claim;
  const ordered = records.toSorted((left, right) => compareClaims(claimOf(left), claimOf(right)));
  const accepted: Item[] = [];
  let previous: Claim | undefined;
  for (const record of ordered) {
    const claim = claimOf(record);
    const sameStart = previous?.from === claim.from;
    if (previous && sameStart && previous.to === claim.to) {
      const tied = compareSequences(previous.sequence, claim.sequence) === 0;
      const equal =
        previous.row === undefined || claim.row === undefined
          ? previous.kind === claim.kind
          : identical(previous.row, claim.row);
      if (tied && !equal) return { problem: ownValidity ? overlap : conflict };
    } else if (previous && ownValidity && claim.from < previous.to) {
      return { problem: overlap };
    } else {
      accepted.push(record);
    }
    previous = claim;
  }
  return { accepted };
}

/** Within a date the highest sequence number comes first. The row's text settles which of 10 and 10.0 is kept. */
function compareClaims(left: Claim, right: Claim): number {
  return (
    byStart(left, right) ||
    compareSequences(right.sequence, left.sequence) ||
    compareText(left.row ?? '', right.row ?? '')
  );
}
