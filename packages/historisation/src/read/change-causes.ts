import { nullField, timestampToIso } from '@red/core/internal';
import { covers, type Version } from '../model/timeline/key-history.js';
import type { SameRow } from '../model/timeline/revise-versions.js';
import type { Difference } from './changes.js';
import type { ReadScope } from './with-table.js';

/** A date, as known at a stamp. */
export interface Point {
  readonly on: string;
  readonly stamp: string;
}

type Cause = Pick<Difference, 'run' | 'knownAt'>;

/** How one column of a key differs between two points in time. Where there is no row, its value is `null`. */
export type ColumnChange<Row = Record<string, unknown>> = {
  [Name in keyof Row]: {
    readonly column: Name;
    readonly before: Row[Name] | null;
    readonly after: Row[Name] | null;
    /** The run that last changed this column, and that run's technical time. */
    readonly run: number;
    readonly knownAt: string;
  };
}[keyof Row];

/** The run behind a difference in one key's versions. It is looked for at the later point, and then at the earlier. */
export function causeOf(
  versions: readonly Version[],
  [later, earlier]: readonly [Point, Point],
  isSame: SameRow,
): Cause {
  return (lastChange(versions, later, isSame) ?? lastChange(versions, earlier, isSame)) as Cause;
}

/** The last run up to the point's stamp that changed the row on its date. A run that only split a version does not count. */
function lastChange(versions: readonly Version[], { on, stamp }: Point, isSame: SameRow): Cause | undefined {
  const [newest, ...older] = versions
    .filter((version) => covers(version, on) && version.knownFrom <= stamp)
    .sort((left, right) => (left.knownFrom < right.knownFrom ? 1 : -1));
  if (!newest) return undefined;
  if (newest.knownTo <= stamp)
    return { run: newest.closedRun as number, knownAt: timestampToIso(newest.knownTo) };
  let first = newest;
  for (const version of older) {
    if (version.knownTo !== first.knownFrom || !isSame(version.row, first.row)) break;
    first = version;
  }
  return { run: first.openedRun, knownAt: timestampToIso(first.knownFrom) };
}

/**
 * Returns a function that lists the tracked columns in which two of a key's versions differ. For an added or deleted
 * row, those are the key and the columns that are not NULL.
 */
export function columnComparer(
  { layout, shape }: Pick<ReadScope, 'layout' | 'shape'>,
  points: readonly [later: Point, earlier: Point],
): (versions: readonly Version[], before: Version | undefined, after: Version | undefined) => ColumnChange[] {
  const noRow = layout.table.columns.map(() => nullField).join('\t');
  const columns = Object.keys(shape.row(noRow)).flatMap((name) => {
    const stored = layout.table.columns[shape.only([name]).positions[0] ?? -1];
    if (!stored?.everTracked) return [];
    return { name, inKey: shape.keyNames.includes(name), isSame: layout.sameIn((each) => each === stored) };
  });
  return (versions, before, after) => {
    const [left, right] = [before?.row ?? noRow, after?.row ?? noRow];
    const [old, present] = [shape.row(left), shape.row(right)];
    return columns
      .filter(({ inKey, isSame }) => (inKey && !(before && after)) || !isSame(left, right))
      .map(({ name, isSame }) => ({
        column: name,
        before: old[name],
        after: present[name],
        ...causeOf(versions, points, isSame),
      }));
  };
}
