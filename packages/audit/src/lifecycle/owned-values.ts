import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { belongs, type OpenTable, type Owners, textsOf } from './owned-rows.js';

/** A value that many share is among a table's first rows. */
const rowsAsked = 100_000;

/** The texts that the owners' rows have or had in these columns, without those that other rows have too. */
export async function ownedValues(
  tx: SqlTransaction,
  open: OpenTable,
  owners: Owners,
  columns: readonly string[],
): Promise<string[]> {
  if (columns.length === 0) return [];
  const valuesIn = (side: 'r' | 'h', from: Fragment, condition: Fragment): Fragment =>
    sql`select unnest(array[${textsOf(open, side, columns)}]) as value from ${from} ${raw(side)} where ${condition}`;
  const earlier = open.history
    ? sql`union ${valuesIn('h', open.history, belongs(open, 'h', owners))}`
    : sql``;
  const first = sql`(select * from ${open.table} limit ${rowsAsked})`;
  const rows = await tx.query(sql`
    ${valuesIn('r', open.table, belongs(open, 'r', owners))} ${earlier}
    except ${valuesIn('r', first, sql`(${belongs(open, 'r', owners)}) is not true`)}`);
  return rows.flatMap(({ value }) => value ?? []);
}
