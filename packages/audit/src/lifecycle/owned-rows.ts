import { type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { advise, join, raw, remedy } from '@red/core/internal';
import { historyOf, liveColumns, readTracked } from '../storage/tracked-table.js';
import { applyTracking, type TrackedRelation } from '../tracking/apply-tracking.js';
import { findOid, type TableName } from '../tracking/find-relation.js';

export interface OpenTable extends TrackedRelation {
  readonly table: Fragment;
  readonly history: Fragment | undefined;
}

/** The rows that have one of these keys, as text, in these columns. */
export interface Owners {
  readonly columns: readonly string[];
  readonly keys: readonly (readonly (string | null)[])[];
}

/** Brings the history into line with the table, so that no value waits in `history_pending`. */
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
    throw new RedError(
      'UNKNOWN_COLUMN',
      advise`${relation.label} has no column ${missing.map((column) => JSON.stringify(column)).join(', ')}. Nothing was changed. Call ${remedy.call('linkTable')} with the names that it has now.`,
      { details: { table: relation.label, unknown: missing } },
    );
  }
  // Policies must not hide rows.
  tx.script(sql`set local row_security = off`);
  const history = tracked.historyName === null ? undefined : historyOf(tx.db, tracked);
  return { relation, tracked, table: raw(relation.label), history };
}

/** A column's name in the history table, which may have stopped before the column came. */
export function keptAs({ tracked }: OpenTable, name: string): string | undefined {
  return liveColumns(tracked).find((column) => column.name === name)?.historyName;
}

/** These columns as text: of a row `r`, or of an entry `h`. */
export function textsOf(open: OpenTable, side: 'r' | 'h', columns: readonly string[]): Fragment {
  const names = columns.map((name) => (side === 'r' ? name : keptAs(open, name)));
  return join(
    names.map(
      (name) => sql`${name === undefined ? sql`null` : identifier(side, name)}::text collate "default"`,
    ),
  );
}

/** Keys of one width as a FROM item. */
export function listOf(keys: Owners['keys'], width: number): Fragment {
  const lists = Array.from(
    { length: width },
    (_, index) => sql`${keys.map((key) => key[index] ?? null)}::text[]`,
  );
  return sql`unnest(${join(lists)})`;
}

export function belongs(open: OpenTable, side: 'r' | 'h', { columns, keys }: Owners): Fragment {
  return sql`(${textsOf(open, side, columns)}) in (select * from ${listOf(keys, columns.length)})`;
}

/** Every key that these columns hold or have held. */
export async function ownersIn(
  tx: SqlTransaction,
  open: OpenTable,
  columns: readonly string[],
): Promise<(string | null)[][]> {
  const earlier = open.history
    ? sql`union select ${textsOf(open, 'h', columns)} from ${open.history} h`
    : sql``;
  const rows = await tx.query(sql`
    select to_json(array[${raw(columns.map((_, index) => `k${index}`).join(', '))}]) as key
    from (select distinct ${textsOf(open, 'r', columns)} from ${open.table} r ${earlier})
      as held (${raw(columns.map((_, index) => `k${index}`).join(', '))})`);
  return rows.map(({ key }) => JSON.parse(key as string));
}
