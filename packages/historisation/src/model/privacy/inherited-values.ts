import { nullField } from '@red/core/internal';
import type { RowLayout } from '../table/row-layout.js';
import { overlay } from '../timeline/intervals.js';
import { isBelieved, isKnownAt, type StoredStatement, type Version } from '../timeline/key-history.js';
import { byStart } from '../timeline/timeline.js';

/** The fields of an erased row, and those that are `left` unless it is deleted. */
interface RemovedRow {
  readonly row: readonly string[];
  readonly left: readonly string[] | undefined;
}

/**
 * A partial statement that gave the key to another person stood on the erased person's row. It now states the values
 * that the other person's `versions` have from there and that erasure has `removed`, or their whole rows if the row
 * below is gone. So a later reversal or late delivery leaves that person's values as they are.
 */
export function withInheritedValues(
  layout: RowLayout,
  item: StoredStatement,
  versions: readonly Version[],
  removed: readonly RemovedRow[] | 'row',
): StoredStatement[] {
  const knownThen = versions.filter((version) => isKnownAt(version, item.knownFrom));
  const made = (knownThen.length > 0 ? knownThen : versions.filter(isBelieved)).sort(byStart);
  const named = item.columns ?? [];

  function inheritedFrom(row: string): Pick<StoredStatement, 'row' | 'columns'> | undefined {
    if (removed === 'row') return { row, columns: undefined };
    const fields = row.split('\t');
    const wasRemoved = (at: number): boolean =>
      fields[at] !== nullField &&
      removed.some((each) => each.row[at] === fields[at] && each.left?.[at] !== fields[at]);
    const inherited = layout.table.columns
      .filter(({ id }, at) => !named.includes(id) && !layout.keyPositions.includes(at) && wasRemoved(at))
      .map(({ id }) => id);
    if (inherited.length === 0) return undefined;
    const sources = inherited.map((id) => [id, row] as const);
    return { row: layout.withColumns(item.row as string, sources), columns: [...named, ...inherited] };
  }

  const parts = overlay([item], made).flatMap(({ from, to, left, right }) =>
    left ? { from, to, inherited: right && inheritedFrom(right.row) } : [],
  );
  if (!parts.some(({ inherited }) => inherited)) return [item];
  return parts.map(({ from, to, inherited }) => ({ ...item, from, to, ...inherited }));
}
