import type { TimelineRules } from './apply-statements.js';
import {
  type IncomingStatement,
  isBelieved,
  type KeyHistory,
  type Revision,
  type Stated,
} from './key-history.js';
import { versionOf } from './revise-versions.js';
import { byStart, type Interval } from './timeline.js';

// Most keys of a delivery are in one of a few *cases*, such as "a new key" or "one open version, with another row".
// The rule is asked about the first key of each case, and storage does the same to all the others.

/** What a run does to each key of a case. It names no row, and no time that differs among those keys. */
export interface SharedRevision {
  /** True if the key's open version is closed. */
  readonly closes: boolean;
  /** The parts of that version that are opened again. Without `from`, a part starts where the version did. */
  readonly kept: readonly { readonly from: string | undefined; readonly to: string }[];
  /** Where the delivered row becomes a version. */
  readonly opened: readonly Interval[];
  /** Each is stored with the key's own row and line. */
  readonly storedStatements: readonly IncomingStatement[];
}

/**
 * Gives a number that is equal for keys which the rule treats alike, or nothing for an irregular key. The statements
 * must differ only in their rows and lines.
 */
export function caseOf(
  { versions, storedStatements }: KeyHistory,
  { from, row }: IncomingStatement,
  { sameRow, openEnd }: TimelineRules,
): number | undefined {
  if (storedStatements.length > 0 || versions.length > 1) return undefined;
  const version = versions[0];
  if (!version) return 0;
  if (version.to !== openEnd || version.from > from) return undefined;
  const isSame = row !== undefined && sameRow(version.row, row);
  return (version.from === from ? 1 : 3) + Number(isSame);
}

/** Takes what is particular to one key out of its revision. */
export function sharedRevision({ closed, opened, storedStatements }: Revision, run: number): SharedRevision {
  const kept = opened.filter(({ statedRun }) => statedRun !== run);
  return {
    closes: closed.length > 0,
    kept: kept.map(({ from, to }) => ({ from: from === closed[0]?.from ? undefined : from, to })),
    opened: opened.filter(({ statedRun }) => statedRun === run).map(({ from, to }) => ({ from, to })),
    storedStatements,
  };
}

/** The reverse: the revision of one key of the case. `stated` is unset where the run states that the key is absent. */
export function revisionOf(
  shared: SharedRevision,
  { versions }: KeyHistory,
  stated: Stated | undefined,
  openEnd: string,
): Revision {
  const closed = shared.closes ? versions.filter((each) => isBelieved(each) && each.to === openEnd) : [];
  const opened = [
    ...closed.flatMap((version) =>
      shared.kept.map(({ from, to }) => versionOf(from ?? version.from, to, version)),
    ),
    ...shared.opened.map(({ from, to }) => versionOf(from, to, stated as Stated)),
  ].sort(byStart);
  const own = { row: stated?.row, line: stated?.statedLine };
  const storedStatements = shared.storedStatements.map((statement) => ({ ...statement, ...own }));
  return { closed, opened, changed: [...closed, ...opened], storedStatements };
}
