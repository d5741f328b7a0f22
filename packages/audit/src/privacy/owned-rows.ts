import { type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { advise, join, raw, remedy } from '@red/core/internal';
import { findOid, type TableName } from '../storage/relation.js';
import {
  historyOf,
  keyNames,
  liveColumns,
  readTracked,
  type TrackedRelation,
} from '../storage/tracked-table.js';
import { applyTracking } from '../tracking/apply-tracking.js';

/** A tracked table with the SQL names of itself and of its history table. */
export interface OpenTable extends TrackedRelation {
  readonly table: Fragment;
  readonly history: Fragment | undefined;
}

/** Selects the rows of some people: those whose `columns`, as text, hold one of the `keys`. */
export interface Owners {
  readonly columns: readonly string[];
  readonly keys: readonly (readonly (string | null)[])[];
}

/** The alias in SQL of a row of the table (`r`), or of an entry of its history (`h`). */
export type Side = 'r' | 'h';

/** Opens a table that must have these columns. It adapts the history table, so no value stays in `history_pending`. */
export async function openTracked(
  tx: SqlTransaction,
  name: TableName,
  columns: readonly string[] = [],
): Promise<OpenTable> {
  const oid = await findOid(tx, name);
  if (!(await readTracked(tx, oid)))
    throw new RedError(
      'NOT_TRACKED',
      advise`${JSON.stringify(name)} is not tracked. Nothing was changed. First call ${remedy.call('trackTable')}.`,
    );
  const { relation, tracked } = await applyTracking(tx, oid);
  const missing = columns.filter((column) => !relation.columns.some(({ name }) => name === column));
  if (missing.length > 0) {
    const names = missing.map((column) => JSON.stringify(column)).join(', ');
    const message = advise`${relation.label} has no column ${names}. Nothing was changed. Call ${remedy.call('linkTable')} with the names that it has now.`;
    throw new RedError('UNKNOWN_COLUMN', message, { details: { table: relation.label, unknown: missing } });
  }
  // Policies must not hide rows.
  tx.script(sql`set local row_security = off`);
  const history = tracked.historyName === null ? undefined : historyOf(tx.db, tracked);
  return { relation, tracked, table: raw(relation.label), history };
}

/** A column's name in the history table. It has none if it was added after history was turned off. */
export function historyNameOf({ tracked }: OpenTable, name: string): string | undefined {
  return liveColumns(tracked).find((column) => column.name === name)?.historyName;
}

/** The list of these columns, each cast to text. */
export function textsOf(open: OpenTable, side: Side, columns: readonly string[]): Fragment {
  const column = (name: string | undefined): Fragment =>
    name === undefined ? sql`null` : identifier(side, name);
  const names = columns.map((name) => (side === 'r' ? name : historyNameOf(open, name)));
  return join(names.map((name) => sql`${column(name)}::text collate "default"`));
}

export function keyTextsOf(open: OpenTable, side: Side): Fragment {
  return textsOf(open, side, keyNames(open.tracked));
}

/** Keys of one width as a FROM item. */
export function listOf(keys: Owners['keys'], width: number): Fragment {
  const lists = Array.from({ length: width }, (_, index) => keys.map((key) => key[index] ?? null));
  return sql`unnest(${join(lists.map((list) => sql`${list}::text[]`))})`;
}

/** The condition that a row or an entry belongs to one of the owners. */
export function belongs(open: OpenTable, side: Side, { columns, keys }: Owners): Fragment {
  return sql`(${textsOf(open, side, columns)}) in (select * from ${listOf(keys, columns.length)})`;
}
