import { compareText } from '@red/core/internal';
import type { ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import type { IncomingStatement } from '../../model/timeline/key-history.js';
import type { SameRow } from '../../model/timeline/revise-versions.js';
import { byStart, compareSequences } from '../../model/timeline/timeline.js';

type Choice =
  /** In order of time. The other records are duplicates. */
  | { readonly accepted: readonly ParsedRecord[] }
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

/** Chooses among all the records that one delivery has for one key. Their order in the delivery does not matter. */
export function chooseRecords(
  records: readonly ParsedRecord[],
  identical: SameRow,
  ownValidity: boolean,
): Choice {
  if (records.some(({ problem }) => problem)) return { problem: siblingRejected };
  if (records.length === 1) return { accepted: records };

  const incomingOf = (record: ParsedRecord): IncomingStatement => record.incoming as IncomingStatement;
  const ordered = records.toSorted((left, right) => compareStatements(incomingOf(left), incomingOf(right)));
  const accepted: ParsedRecord[] = [];
  let previous: IncomingStatement | undefined;
  for (const record of ordered) {
    const incoming = incomingOf(record);
    const sameStart = previous?.from === incoming.from;
    if (previous && sameStart && previous.to === incoming.to) {
      const tied = compareSequences(previous.sequence, incoming.sequence) === 0;
      const equal =
        previous.row === undefined || incoming.row === undefined
          ? previous.kind === incoming.kind
          : identical(previous.row, incoming.row);
      if (tied && !equal) return { problem: ownValidity ? overlap : conflict };
    } else if (previous && ownValidity && incoming.from < previous.to) {
      return { problem: overlap };
    } else {
      accepted.push(record);
    }
    previous = incoming;
  }
  return { accepted };
}

/** Within a date the highest sequence number comes first. The row's text breaks ties, so that the same one of 10 and 10.0 is always kept. */
function compareStatements(left: IncomingStatement, right: IncomingStatement): number {
  return (
    byStart(left, right) ||
    compareSequences(right.sequence, left.sequence) ||
    compareText(left.row ?? '', right.row ?? '')
  );
}
