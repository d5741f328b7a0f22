import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { Row } from '../model/row-values.js';
import { belongs, type OpenTable, type Owners, type Side, textsOf } from './owned-rows.js';
import { isAmong } from './read-states.js';
import { isLive, type RowState, textOf } from './rules/row-states.js';

/** A person's present rows in a tracked table, and each earlier state with the change that ended it. */
export interface OwnedStates {
  rows: Row[];
  history: { operation: string; at: string; row: Row }[];
}

/** Every key that these columns hold or have held. With `among`, only those of its keys. */
export async function ownersIn(
  tx: SqlTransaction,
  open: OpenTable,
  columns: readonly string[],
  among?: Owners['keys'],
): Promise<(string | null)[][]> {
  const from = (side: Side, relation: Fragment): Fragment => sql`
    select distinct ${textsOf(open, side, columns)} from ${relation} ${raw(side)}
    where ${among ? belongs(open, side, { columns, keys: among }) : sql`true`}`;
  const earlier = open.history ? sql`union ${from('h', open.history)}` : sql``;
  const names = raw(columns.map((_, index) => `k${index}`).join(', '));
  const rows = await tx.query(sql`
    select to_json(array[${names}]) as key from (${from('r', open.table)} ${earlier}) as held (${names})`);
  return rows.map(({ key }) => JSON.parse(key as string));
}

/** Those of these primary keys that were inserted after their instant, by their index. */
export async function insertedAfter(
  tx: SqlTransaction,
  open: OpenTable,
  owners: Owners,
  instants: readonly string[],
): Promise<Set<number>> {
  if (!open.history) return new Set();
  const rows = await tx.query<{ key: string; at: string }>(sql`
    select to_jsonb(array[${textsOf(open, 'h', owners.columns)}]) as key, extract(epoch from max(history_at)) * 1000 as at
    from ${open.history} h where history_operation = 'insert' and ${belongs(open, 'h', owners)} group by 1`);
  const inserted = new Map(rows.map(({ key, at }) => [textOf(JSON.parse(key)), Number(at)]));
  const isLater = (key: Owners['keys'][number], index: number): boolean =>
    Math.floor(inserted.get(textOf(key)) ?? 0) > Date.parse(instants[index] as string);
  return new Set(owners.keys.flatMap((key, index) => (isLater(key, index) ? index : [])));
}

/** Shows states that were read whole. */
export function ownedStates(states: readonly RowState[]): OwnedStates {
  const earlier = states.filter((state) => !isLive(state)).sort((left, right) => left.step - right.step);
  return {
    rows: states.filter(isLive).map(({ whole }) => whole as Row),
    history: earlier.map(({ operation, at, whole }) => ({
      operation: operation as string,
      at: at as string,
      row: whole as Row,
    })),
  };
}

/** Statistics quote no value that is longer. */
const maxQuotedBytes = 2048;

/**
 * The values of these states that statistics may quote, as Postgres prints them, each under its column's name in the
 * table and in history. Unknown without a history, since the statistics may quote an earlier state.
 */
export async function printedValues(
  tx: SqlTransaction,
  { table, history, tracked }: OpenTable,
  states: readonly RowState[],
): Promise<[column: string, value: string][] | undefined> {
  if (!history || !tracked.hasHistory) return undefined;
  const columns = [...tracked.columns, { name: '', historyName: 'history_user', dropped: true }];
  const select = (
    from: Fragment,
    names: readonly (string | false)[],
    among: readonly RowState[],
  ): Fragment => {
    const printed = names.map((name) => {
      const column = name === false ? sql`null::text` : identifier('t', name);
      return sql`case when pg_column_size(${column}) <= ${maxQuotedBytes} then format('%s', ${column}) collate "C" end`;
    });
    return sql`
      select cell.place, cell.value from ${from} t, unnest(array[${join(printed)}]) with ordinality as cell (value, place)
      where ${isAmong('t', among)} and cell.value is not null`;
  };
  const rows = await tx.query<{ place: string; value: string }>(sql`
    ${select(
      table,
      columns.map(({ name, dropped }) => !dropped && name),
      states.filter(isLive),
    )}
    union ${select(
      history,
      columns.map(({ historyName }) => historyName),
      states.filter((state) => !isLive(state)),
    )}`);
  return rows.flatMap(({ place, value }) => {
    const { name, historyName } = columns[Number(place) - 1] as (typeof columns)[number];
    return [...new Set([name, historyName])].map((column): [string, string] => [column, value]);
  });
}

/** Those of these texts that one of a table's first `maxRows` rows has in a column. A common value is among them. */
export async function valuesInUse(
  tx: SqlTransaction,
  open: OpenTable,
  column: string,
  texts: readonly string[],
  maxRows: number,
): Promise<Set<string>> {
  const rows = await tx.query<{ value: string }>(sql`
    select distinct value from (select ${textsOf(open, 'r', [column])} from ${open.table} r limit ${maxRows}) sample (value)
    where value = any(${texts}::text[])`);
  return new Set(rows.map(({ value }) => value));
}
