import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, timestampToIso } from '@red/core/internal';
import { type Row, rowOf } from '../model/row-values.js';
import { belongs, type OpenTable, type Owners, type Side, textsOf } from './owned-rows.js';
import { unassignedStates } from './unassigned-states.js';

/** To tell whether other rows share a value, this many are read. A common value is among them. */
const maxRowsSampled = 100_000;

/** Every key that these columns hold or have held. */
export async function ownersIn(
  tx: SqlTransaction,
  open: OpenTable,
  columns: readonly string[],
): Promise<(string | null)[][]> {
  const { table, history } = open;
  const earlier = history ? sql`union select ${textsOf(open, 'h', columns)} from ${history} h` : sql``;
  const names = raw(columns.map((_, index) => `k${index}`).join(', '));
  const rows = await tx.query(sql`
    select to_json(array[${names}]) as key
    from (select distinct ${textsOf(open, 'r', columns)} from ${table} r ${earlier}) as held (${names})`);
  return rows.map(({ key }) => JSON.parse(key as string));
}

/** The owners' present rows, and each earlier state with the change that ended it. */
export async function ownedStates(
  tx: SqlTransaction,
  open: OpenTable,
  owners: Owners,
): Promise<{ rows: Row[]; history: { operation: string; at: string; row: Row }[] }> {
  const unassigned = await unassignedStates(tx, open, owners);
  const isOwned = (side: Side): Fragment => sql`${belongs(open, side, owners)} or ${unassigned[side]}`;
  const aliased = (side: Side, names: readonly string[]): Fragment =>
    join(names.map((name, index) => sql`${identifier(side, name)} as ${raw(`c${index}`)}`));
  const live = open.relation.columns;
  const stored = open.tracked.columns.map((each) =>
    each.dropped ? { ...each, name: each.historyName } : each,
  );
  const [liveNames, storedNames] = [live.map(({ name }) => name), stored.map((each) => each.historyName)];
  const entries = open.history
    ? await tx.query(sql`
        select ${aliased('h', storedNames)}, history_operation, history_at from ${open.history} h
        where ${isOwned('h')} order by history_step, history_position`)
    : [];
  const rows = await tx.query(
    sql`select ${aliased('r', liveNames)} from ${open.table} r where ${isOwned('r')}`,
  );
  return {
    rows: rows.map((texts) => rowOf(live, texts)),
    history: entries.map((texts) => ({
      operation: texts.history_operation as string,
      at: timestampToIso(texts.history_at as string),
      row: rowOf(stored, texts),
    })),
  };
}

/** The texts that the owners' rows have or had in these columns, except those that other rows have too. */
export async function ownedValues(
  tx: SqlTransaction,
  open: OpenTable,
  owners: Owners,
  columns: readonly string[],
): Promise<string[]> {
  if (columns.length === 0) return [];
  const valuesIn = (side: Side, from: Fragment, test: string = ''): Fragment => sql`
    select unnest(array[${textsOf(open, side, columns)}]) as value from ${from} ${raw(side)}
    where (${belongs(open, side, owners)}) ${raw(test)}`;
  const earlier = open.history ? sql`union ${valuesIn('h', open.history)}` : sql``;
  const others = valuesIn('r', sql`(select * from ${open.table} limit ${maxRowsSampled})`, 'is not true');
  const rows = await tx.query(sql`${valuesIn('r', open.table)} ${earlier} except ${others}`);
  return rows.flatMap(({ value }) => value ?? []);
}
