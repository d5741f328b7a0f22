import { type Fragment, sql } from '@red/core';
import { codecs, join, raw } from '@red/core/internal';
import type { Ordering, SortKey } from '../../model/records/version-query.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { combine } from '../../views/sql/relations.js';
import { sortable, tieBreakers } from './column-sql.js';

/**
 * Conditions that together give the rows after a sort key, and no row twice. Each is one range of an index with that
 * order. A single comparison of rows would not do, because it knows neither directions nor NULL.
 */
export function rangesAfter(table: StoredTable, order: readonly Ordering[], after: SortKey): Fragment[] {
  const terms = order.map(({ position, descending }, at) => {
    const column = table.columns[position] as StoredColumn;
    const text = after.values[at] ?? null;
    return {
      descending,
      left: sortable(column),
      right: text === null ? undefined : sql`${text}::${raw(codecs[column.type].sqlType)}`,
      mayBeNull: column.nullable || table.key.length > 1 || table.key[0] !== column.name,
    };
  });
  const equal = terms.map(({ left, right }) => (right ? sql`${left} = ${right}` : sql`${left} is null`));
  const decidedAt = (at: number, condition: Fragment): Fragment =>
    combine('and', [...equal.slice(0, at), condition]);

  // The ascending terms at the end do fit in one comparison.
  const tailStart = terms.findLastIndex(({ descending, right }) => descending || !right) + 1;
  const tail = terms.slice(tailStart);
  const lefts = join([...tail.map(({ left }) => left), ...tieBreakers]);
  const rights = join([
    ...tail.map(({ right }) => right as Fragment),
    sql`${after.domain}::text`,
    sql`${after.bsk}::bigint`,
  ]);

  const ranges = [decidedAt(tailStart, sql`(${lefts}) > (${rights})`)];
  for (const [at, { left, right, descending, mayBeNull }] of terms.entries()) {
    // Nothing comes after NULL.
    if (!right) continue;
    if (at < tailStart) ranges.push(decidedAt(at, sql`${left} ${raw(descending ? '<' : '>')} ${right}`));
    if (mayBeNull) ranges.push(decidedAt(at, sql`${left} is null`));
  }
  return ranges;
}
