import { codecs, compareText } from '@red/core/internal';
import type { ParsedRecord, Problem } from '../../delivery/parsed-record.js';
import { groupBy } from '../../model/batches.js';
import type { TimelineRules } from '../../model/timeline/apply-statements.js';
import { rowAfter } from '../../model/timeline/apply-statements.js';
import type { IncomingStatement } from '../../model/timeline/key-history.js';
import { byStart, compareSequences } from '../../model/timeline/timeline.js';

/** The records that are in neither list are duplicates. */
interface Choice {
  /** In order of time. */
  readonly accepted: readonly ParsedRecord[];
  readonly rejected: readonly Rejection[];
}

export type Rejection = readonly [record: ParsedRecord, problem: Problem];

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
export function chooseRecords(records: readonly ParsedRecord[], rules: TimelineRules): Choice {
  const rejectAll = (problem: Problem): Choice => ({
    accepted: [],
    rejected: records.map((record) => [record, record.problem ?? problem]),
  });
  if (records.some(({ problem }) => problem)) return rejectAll(siblingRejected);
  if (records.length === 1) return { accepted: records, rejected: [] };

  const ordered = records.toSorted((left, right) => compareStatements(incomingOf(left), incomingOf(right)));
  const accepted: ParsedRecord[] = [];
  let end = '';
  for (const rivals of groupBy(ordered, (record) => incomingOf(record).from).values()) {
    const { from, to } = incomingOf(rivals[0] as ParsedRecord);
    if (rules.ownValidity && (from < end || rivals.some((record) => incomingOf(record).to !== to)))
      return rejectAll(overlap);
    end = to;
    const chosen = chooseRivals(rivals, rules);
    if (!chosen) return rejectAll(rules.ownValidity ? overlap : conflict);
    for (const record of chosen.reverse()) accepted.push(record);
  }
  return { accepted, rejected: [] };
}

/** The same for a change log. It rejects only the bad events, and those that disagree at one date and sequence number. */
export function chooseEvents(records: readonly ParsedRecord[], rules: TimelineRules): Choice {
  const usual = chooseRecords(records, rules);
  if (usual.rejected.length === 0) return usual;
  const places = groupBy(records, ({ incoming, ordinal }) =>
    incoming ? `${incoming.from} ${codecs.numeric.identity?.(incoming.sequence as string)}` : ordinal,
  );
  const rejected = [...places.values()].flatMap((tied) => chooseRecords(tied, rules).rejected);
  const bad = new Set(rejected.map(([record]) => record));
  const good = records.filter((record) => !bad.has(record));
  return { accepted: chooseRecords(good, rules).accepted, rejected };
}

/** The same for a commit log. If a key's last state in a transaction is bad, no earlier one may take its place. */
export function chooseCommitted(records: readonly ParsedRecord[], rules: TimelineRules): Choice {
  if (!records.some(({ problem }) => problem)) return chooseEvents(records, rules);
  const rankOf = ({ incoming, rank }: ParsedRecord): ParsedRecord['rank'] => incoming ?? rank;
  const transactions = groupBy(records, (record) => rankOf(record)?.date ?? record.ordinal);
  const counting = [...transactions.values()].flatMap((states) => {
    const last = states.reduce((left, right) =>
      compareSequences(rankOf(left)?.sequence, rankOf(right)?.sequence) > 0 ? left : right,
    );
    // A partial state takes values from the earlier ones.
    return last.problem ? [last] : states.filter(({ problem }) => !problem);
  });
  return chooseEvents(counting, rules);
}

const incomingOf = (record: ParsedRecord): IncomingStatement => record.incoming as IncomingStatement;

/**
 * Of the records for one interval, best first, those down to the first whole row or absence that add a column. It
 * gives nothing if two with the same sequence number disagree.
 */
function chooseRivals(rivals: readonly ParsedRecord[], rules: TimelineRules): ParsedRecord[] | undefined {
  const chosen: ParsedRecord[] = [];
  const named = new Set<string>();
  let isWhole = false;
  /** What the records so far with the present sequence number state together. */
  let tied: IncomingStatement | undefined;
  for (const record of rivals) {
    const incoming = incomingOf(record);
    const isTied = tied && compareSequences(tied.sequence, incoming.sequence) === 0;
    tied = tied && isTied ? together(tied, incoming, rules) : incoming;
    if (!tied) return undefined;
    const { columns } = incoming;
    if (isWhole || (chosen.length > 0 && columns?.every((column) => named.has(column)))) continue;
    chosen.push(record);
    for (const column of columns ?? []) named.add(column);
    isWhole = !columns;
  }
  return chosen;
}

/** Unset if the two differ in a column that both name. A whole statement comes first. */
function together(
  first: IncomingStatement,
  second: IncomingStatement,
  rules: TimelineRules,
): IncomingStatement | undefined {
  if (first.row === undefined || second.row === undefined)
    return first.kind === second.kind ? first : undefined;
  const both = rowAfter(first.row, second, rules) as string;
  if (!rules.identical(both, rowAfter(second.row, first, rules) as string)) return undefined;
  return {
    ...first,
    row: both,
    columns: first.columns && [...new Set([...first.columns, ...(second.columns ?? [])])],
  };
}

/** Within a date the highest sequence number comes first. The row's text breaks ties, so that the same one of 10 and 10.0 is always kept. */
function compareStatements(left: IncomingStatement, right: IncomingStatement): number {
  return (
    byStart(left, right) ||
    compareSequences(right.sequence, left.sequence) ||
    Number(left.columns !== undefined) - Number(right.columns !== undefined) ||
    compareText(left.row ?? '', right.row ?? '')
  );
}
