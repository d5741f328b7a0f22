import { type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { advise, join, raw, remedy } from '@red/core/internal';
import type { HistoryColumn } from '../model/match-columns.js';
import { findOid, readRelation, type TableName } from '../storage/relation.js';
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
  /** Only the history is left. `relation` then has its name, and `table` is a query without rows. */
  readonly isDropped?: true;
  /** By a link's column, the dropped columns that held its value before, newest first. */
  readonly fallbacks?: ReadonlyMap<string, readonly HistoryColumn[]>;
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

/** The name of any table, tracked or not, as links have it. */
export async function labelOf(tx: SqlTransaction, name: TableName): Promise<string> {
  return (await readRelation(tx, await findOid(tx, name))).label;
}

/** The audit fields of any table. */
export async function readFieldColumns(tx: SqlTransaction, name: TableName): Promise<string[]> {
  const tracked = await readTracked(tx, await findOid(tx, name));
  return tracked ? fieldColumnsOf({ tracked }) : [];
}

/** The columns that are the table's audit fields. */
export function fieldColumnsOf({ tracked }: Pick<OpenTable, 'tracked'>): string[] {
  return tracked.ownsFields ? Object.values(tracked.fieldNames) : [];
}

/** A column's name in the history table. It has none if it was added after history was turned off. */
export function historyNameOf({ tracked }: Pick<OpenTable, 'tracked'>, name: string): string | undefined {
  return liveColumns(tracked).find((column) => column.name === name)?.historyName;
}

/** The list of these columns, each cast to text. */
export function textsOf(
  open: OpenTable,
  side: Side,
  columns: readonly string[],
  alias: string = side,
): Fragment {
  const column = (name: string | undefined): Fragment =>
    name === undefined ? sql`null` : identifier(alias, name);
  const textOf = (name: string): Fragment => {
    const own = sql`${column(side === 'r' ? name : historyNameOf(open, name))}::text`;
    const former = fallbacksOf(open, side, name).map(({ historyName }) => sql`${column(historyName)}::text`);
    return former.length > 0 ? sql`coalesce(${join([own, ...former])})` : own;
  };
  return join(columns.map((name) => sql`${textOf(name)} collate "default"`));
}

function fallbacksOf({ fallbacks }: OpenTable, side: Side, name: string): readonly HistoryColumn[] {
  return (side === 'h' && fallbacks?.get(name)) || [];
}

export function keyTextsOf(open: OpenTable, side: Side, alias: string = side): Fragment {
  return textsOf(open, side, keyNames(open.tracked), alias);
}

/** Keys of one width as a FROM item. */
function listOf(keys: Owners['keys'], width: number): Fragment {
  const lists = Array.from({ length: width }, (_, index) => keys.map((key) => key[index] ?? null));
  return sql`unnest(${join(lists.map((list) => sql`${list}::text[]`))})`;
}

function isWholeNumber(bits: number): (text: string) => boolean {
  return (text) => /^-?\d{1,19}$/.test(text) && BigInt.asIntN(bits, BigInt(text)) === BigInt(text);
}

/** The usual types of keys, each with a test that a text is a value of it. */
const keyTypes = new Map<string, (text: string) => boolean>([
  ['smallint', isWholeNumber(16)],
  ['integer', isWholeNumber(32)],
  ['bigint', isWholeNumber(64)],
  ['uuid', (text) => /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text)],
  ['text', () => true],
  ['character varying', () => true],
]);

/** Whether `belongs` can use an index on a column of this type. */
export function isKeyType(type: string): boolean {
  return keyTypes.has(type);
}

/** The condition that a row or an entry belongs to one of the owners. */
export function belongs(
  open: OpenTable,
  side: Side,
  { columns, keys }: Owners,
  alias: string = side,
): Fragment {
  // No index serves a comparison as text. These conditions follow from it, and can use one.
  const indexable = columns.flatMap((name, index) => {
    const column = (side === 'r' ? open.relation.columns : liveColumns(open.tracked)).find(
      (each) => each.name === name,
    );
    // History keeps the types that are not built in, such as an enum, as text.
    const type = side === 'r' && column?.historyType === 'text' ? column.type : column?.historyType;
    const stored = [
      { historyName: side === 'r' ? name : (historyNameOf(open, name) as string), historyType: type ?? '' },
      ...fallbacksOf(open, side, name),
    ];
    const texts = [...new Set(keys.flatMap((key) => key[index] ?? []))];
    const tests = stored.flatMap(({ historyName, historyType }) => {
      const isValue = keyTypes.get(historyType);
      return isValue
        ? sql`${identifier(alias, historyName)} = any(${texts.filter(isValue)}::${raw(historyType)}[])`
        : [];
    });
    return tests.length < stored.length ? [] : sql`(${join(tests, ' or ')})`;
  });
  const asText = sql`(${textsOf(open, side, columns, alias)}) in (select * from ${listOf(keys, columns.length)})`;
  return sql`(${join([...indexable, asText], ' and ')})`;
}
