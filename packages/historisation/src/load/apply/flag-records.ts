import type { ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import type { ClassifiedRecords } from '../classify/classify-records.js';

const siblingFlagged: Problem = { code: 'FLAGGED', reason: 'has the key of another record that is flagged' };

/**
 * The records to keep as flagged, each with its flags. Where a key's records make up its whole timeline, a replay needs
 * all of them, so one that is flagged takes the others along. A duplicate counts only if a replay cannot change who wins.
 */
export function flaggedRecords(
  { keys, duplicates }: ClassifiedRecords,
  statesTimelines: boolean,
): Map<ParsedRecord, readonly Problem[]> {
  const flagged = new Map<ParsedRecord, readonly Problem[]>();
  for (const { accepted } of keys) {
    if (!accepted.some(({ flags }) => flags)) continue;
    for (const record of accepted)
      if (record.flags || statesTimelines) flagged.set(record, record.flags ?? [siblingFlagged]);
  }
  for (const [record, accepted] of duplicates) {
    const { flags, incoming } = record;
    const isTied = ({ incoming: other }: ParsedRecord): boolean =>
      other?.from === incoming?.from && other?.sequence === incoming?.sequence;
    if (flags && !statesTimelines && accepted.some(isTied)) flagged.set(record, flags);
  }
  return flagged;
}

/** What the error table says about a flagged record. It has one row for the record, whose column is that of the first flag. */
export function flagProblem(flags: readonly Problem[]): Problem {
  const reasons = flags.map(({ column, reason }, index) =>
    index > 0 && column !== undefined ? `column "${column}" ${reason}` : reason,
  );
  return { code: 'FLAGGED', column: flags[0]?.column, reason: reasons.join('; ') };
}
