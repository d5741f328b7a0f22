import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, timestampToIso } from '@red/core/internal';
import { rowOf } from '../model/row-values.js';
import { keyNames } from '../storage/tracked-table.js';
import { belongs, type OpenTable, type Owners, type Side, textsOf } from './owned-rows.js';
import { type RowState, type TrackedRow, textOf, valuesOf } from './rules/row-states.js';

/** The primary key by which a table's rows meet their entries. */
export function rowKeyOf({ history, tracked, relation }: OpenTable): readonly string[] {
  return history ? keyNames(tracked) : relation.key;
}

/** The columns to read as text. With `whole`, all columns are read as values too. */
export interface Reading {
  readonly columns: readonly string[];
  readonly whole: boolean;
}

/** The rows that have or had one of these values, each with all its states, by a text that identifies the row. */
export async function readRows(
  tx: SqlTransaction,
  open: OpenTable,
  reading: Reading,
  sought: Owners,
): Promise<Map<string, TrackedRow>> {
  const key = rowKeyOf(open);
  const keyOf = (state: RowState): string | undefined =>
    key.length > 0 ? textOf(valuesOf(state, key)) : undefined;
  let states = await readStates(tx, open, reading, sought);
  if (open.history && !sought.columns.every((name) => key.includes(name))) {
    const keys = [...new Set(states.flatMap((state) => keyOf(state) ?? []))].map((text) => JSON.parse(text));
    // An entry from before a change of the primary key may lack the present one.
    const keyless = states.filter((state) => keyOf(state) === undefined);
    if (keys.length > 0) states = keyless.concat(await readStates(tx, open, reading, { columns: key, keys }));
  }
  const rows = new Map<string, { table: string; states: RowState[] }>();
  for (const state of states) {
    const name = keyOf(state) ?? state.address.join(' ');
    if (!rows.get(name)?.states.push(state)) rows.set(name, { table: open.relation.label, states: [state] });
  }
  return rows;
}

/** The entries in their order, and then the present rows. */
async function readStates(
  tx: SqlTransaction,
  open: OpenTable,
  { columns, whole }: Reading,
  sought: Owners,
): Promise<RowState[]> {
  const stored = open.tracked.columns.map((each) =>
    each.dropped ? { ...each, name: each.historyName } : each,
  );
  const names = {
    r: open.relation.columns.map(({ name }) => name),
    h: stored.map(({ historyName }) => historyName),
  };
  const all = (side: Side): Fragment[] =>
    whole ? names[side].map((name, index) => sql`${identifier(side, name)} as ${raw(`c${index}`)}`) : [];
  const select = (side: Side, from: Fragment, change: string): Fragment => sql`
    select ${raw(`${side}.tableoid as relation, ${side}.ctid as place, ${change}`)},
           ${join([sql`to_json(array[${textsOf(open, side, columns)}]) as texts`, ...all(side)])}
    from ${from} ${raw(side)} where ${belongs(open, side, sought)}`;
  const ofEntry = 'history_step as step, history_operation as operation, history_at as at';
  const found = await Promise.all([
    open.history
      ? tx.query(sql`${select('h', open.history, ofEntry)} order by h.history_step, h.history_position`)
      : [],
    tx.query(select('r', open.table, 'null as step, null as operation')),
  ]);
  return found.flat().map(({ relation, place, step, operation, texts, at, ...cells }) => {
    const values: (string | null)[] = JSON.parse(texts as string);
    return {
      address: [relation as string, place as string],
      step: step === null ? Number.POSITIVE_INFINITY : Number(step),
      operation: operation ?? undefined,
      values: new Map(columns.map((name, index) => [name, values[index] ?? null])),
      at: at ? timestampToIso(at) : undefined,
      whole: whole ? rowOf(at ? stored : open.relation.columns, cells) : undefined,
    };
  });
}

/** The condition that the row with this alias is one of these states. */
export function isAmong(alias: string, states: readonly RowState[]): Fragment {
  const [relations, places] = [0, 1].map((part) => states.map(({ address }) => address[part] as string));
  const [relation, place] = [identifier(alias, 'tableoid'), identifier(alias, 'ctid')];
  // The rows of two partitions can have the same ctid.
  const pairs = sql`select * from unnest(${relations as string[]}::oid[], ${places as string[]}::tid[])`;
  return sql`(${place} = any(${places as string[]}::tid[]) and (${join([relation, place])}) in (${pairs}))`;
}
