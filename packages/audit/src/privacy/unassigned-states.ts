import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { keyNames } from '../storage/tracked-table.js';
import { belongs, keyTextsOf, type OpenTable, type Owners, type Side, textsOf } from './owned-rows.js';

/**
 * Finds the states in which a row refers to nobody, but which belong to these owners. A row belongs to its last owner,
 * and before it has one, to its first. For example, a cart is filled by a guest and then gets a customer. The
 * conditions that it returns still work after the owners' keys have been erased.
 */
export async function unassignedStates(
  tx: SqlTransaction,
  open: OpenTable,
  owners: Owners,
): Promise<Record<Side, Fragment>> {
  const { table, history, tracked } = open;
  if (!history) return { r: sql`false`, h: sql`false` };
  const keyOf = (side: Side): Fragment => sql`array[${keyTextsOf(open, side)}]`;
  const states = (side: Side, from: Fragment, place: string): Fragment => sql`
    select ${keyOf(side)} as key, ${raw(place)},
           row(${textsOf(open, side, owners.columns)}) is not null as named, (${belongs(open, side, owners)}) is true as own
    from ${from} ${raw(side)} where ${keyOf(side)} in (table keys)`;

  const found = await tx.query<{ key: string; step: string | null; position: string | null }>(sql`
    with keys as (
      select ${keyOf('h')} from ${history} h where ${belongs(open, 'h', owners)}
      union select ${keyOf('r')} from ${table} r where ${belongs(open, 'r', owners)}
    ), states as (
      ${states('h', history, "history_step as step, history_position as position, history_operation = 'delete' as ends")}
        and history_operation not in ('insert', 'track')
      union all ${states('r', table, 'null, null, false')}
    ), numbered as (
      -- A key that is used again after a delete is another row.
      select *, row_number() over earlier as n, count(*) filter (where ends) over earlier - ends::integer as life
      from states window earlier as (partition by key order by step, position)
    ), judged as (
      select *, case when bool_or(named) over earlier
                     then max(n) filter (where own) over earlier = max(n) filter (where named) over earlier
                     else min(n) filter (where own) over whole = min(n) filter (where named) over whole end as theirs
      from numbered window whole as (partition by key, life), earlier as (whole order by n)
    )
    select to_json(key) as key, step, position from judged where theirs and not named`);

  const entries = found.filter(({ step }) => step !== null);
  const rows = found.filter(({ step }) => step === null).map(({ key }) => JSON.parse(key));
  return {
    r: belongs(open, 'r', { columns: keyNames(tracked), keys: rows }),
    h: sql`(h.history_step, h.history_position) in (
      select * from unnest(${entries.map(({ step }) => step)}::bigint[], ${entries.map(({ position }) => position)}::bigint[]))`,
  };
}
