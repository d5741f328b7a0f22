import { type DatedRow, isDated, type KeyedRow, rowOf, rowsFrom } from '../records/row-bytes.js';
import type { TimelineRules } from './apply-statements.js';
import { datedStatement } from './dated-statement.js';
import { type IncomingStatement, isBelieved, type KeyHistory, type Revision } from './key-history.js';
import { versionOf } from './revise-versions.js';
import { byStart } from './timeline.js';

// Most keys of a delivery are in one of a few *cases*, such as "a new key", "one open version, with another row" or
// "one open version, with another row and then a deletion". The rule is asked about the first key of each case, and
// storage does the same to all the others.

/** A moment that all keys of a case share, or the index of the key's row whose own date it is. */
export type SharedMoment = string | number;

/** What a run does to each key of a case. It names no row, and no time that differs among those keys. */
export interface SharedRevision {
  /** True if the key's open version is closed. */
  readonly closes: boolean;
  /** The parts of that version that are opened again. Without `from`, a part starts where the version did. */
  readonly kept: readonly { readonly from: SharedMoment | undefined; readonly to: SharedMoment }[];
  /** Where the key's row with this index becomes a version. */
  readonly opened: readonly {
    readonly from: SharedMoment;
    readonly to: SharedMoment;
    readonly index: number;
  }[];
  /** None, or one for each row of the key. Each is stored with that row and its line, and with its date if it has one. */
  readonly storedStatements: readonly IncomingStatement[];
}

/** The keys of one case, in rising order. `rows` has the first row of each, unless they are missing from the delivery. */
export interface AlikeKeys {
  readonly revision: SharedRevision;
  readonly keys: readonly number[];
  readonly rows: readonly KeyedRow[];
}

/** Longer cases would hardly ever have a second key, and their numbers would not be exact. */
const maxStatements = 16;

/**
 * Gives a number that is equal for keys which the rule treats alike, or nothing for an irregular key. The keys' statements
 * must differ only in their rows and lines or, if they rank above every full delivery, also in their dates and sequences.
 */
export function caseOf(
  { versions, storedStatements }: KeyHistory,
  statements: readonly IncomingStatement[],
  { sameRow, openEnd }: TimelineRules,
): number | undefined {
  if (storedStatements.length > 0 || versions.length > 1 || statements.length > maxStatements)
    return undefined;
  const version = versions[0];
  const start = (statements[0] as IncomingStatement).from;
  if (version && (version.to !== openEnd || version.from > start)) return undefined;

  // The number has a digit for the history, and then one for each statement: absent, the version's row, or a new row.
  let number = !version ? 1 : version.from === start ? 2 : 3;
  let previous: IncomingStatement | undefined;
  for (const statement of statements) {
    const { from, row } = statement;
    if (previous && previous.from >= from) return undefined;
    const digit = row === undefined ? 1 : version && sameRow(version.row, row) ? 2 : 3;
    if (digit === 3 && previous?.row !== undefined && sameRow(previous.row, row as string)) return undefined;
    number = 4 * number + digit;
    previous = statement;
  }
  return number;
}

/** Takes what is particular to one key out of its revision. `dated` are its statements, if they have their own dates. */
export function sharedRevision(
  { closed, opened, storedStatements }: Revision,
  run: number,
  dated: readonly IncomingStatement[],
): SharedRevision {
  const shared = (moment: string): SharedMoment => {
    const index = dated.findIndex(({ date }) => date === moment);
    return index < 0 ? moment : index;
  };
  return {
    closes: closed.length > 0,
    kept: opened
      .filter(({ statedRun }) => statedRun !== run)
      .map(({ from, to }) => ({ from: from === closed[0]?.from ? undefined : shared(from), to: shared(to) })),
    opened: opened
      .filter(({ statedRun }) => statedRun === run)
      .map(({ from, to }) => ({
        from: shared(from),
        to: shared(to),
        index: dated.length > 0 ? (shared(from) as number) : 0,
      })),
    storedStatements,
  };
}

/** The key's row with this index. */
export function rowAtIndex(first: KeyedRow, index: number): KeyedRow {
  let row = first;
  for (let left = index; left > 0; left--) row = (row as DatedRow).next as DatedRow;
  return row;
}

export function momentOf(moment: SharedMoment, first: KeyedRow | undefined): string {
  return typeof moment === 'string' ? moment : (rowAtIndex(first as KeyedRow, moment) as DatedRow).date;
}

/** The reverse of `sharedRevision`: the revision of one key of the case. */
export function revisionOf(
  shared: SharedRevision,
  { versions }: KeyHistory,
  first: KeyedRow | undefined,
  run: number,
  openEnd: string,
): Revision {
  const rows = first ? rowsFrom(first) : [];
  const closed = shared.closes ? versions.filter((each) => isBelieved(each) && each.to === openEnd) : [];
  const opened = [
    ...closed.flatMap((version) =>
      shared.kept.map(({ from, to }) =>
        versionOf(momentOf(from ?? version.from, first), momentOf(to, first), version),
      ),
    ),
    ...shared.opened.map(({ from, to, index }) => {
      const row = rows[index] as KeyedRow;
      const stated = { row: rowOf(row), statedRun: run, statedLine: row.line };
      return versionOf(momentOf(from, first), momentOf(to, first), stated);
    }),
  ].sort(byStart);
  const storedStatements = shared.storedStatements.map((statement, index) => {
    const row = rows[index] as KeyedRow;
    return isDated(row) ? datedStatement(row, openEnd) : { ...statement, row: rowOf(row), line: row.line };
  });
  return { closed, opened, changed: [...closed, ...opened], storedStatements };
}
