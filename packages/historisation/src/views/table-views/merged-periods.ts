import { type Fragment, identifier, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { ViewColumn } from '../ddl/view.js';
import type { ShownTable } from './shown-table.js';

/**
 * `mergePeriods`, in SQL. It selects `bsk`, `bdomain`, `bdate_from`, `bdate_to` and the columns `shown` from the versions
 * `v` in `rows`. Neighbours that are equal in `compared` become one period, which has the values of the first of them.
 *
 * The key is part of the partitions, so that Postgres applies a condition on the key before the windows.
 */
export function mergedPeriods(
  { columns }: ShownTable,
  rows: Fragment,
  shown: readonly ViewColumn[],
  compared: readonly Fragment[],
): Fragment {
  const names = shown.map(({ name }) => sql`, ${identifier(name)}`);
  const values = shown.map(({ name, expression }) => sql`, ${expression} as ${identifier(name)}`);
  const key = columns.filter(({ inKey }) => inKey).map(({ name }) => identifier('v', name));
  const byKey = sql`partition by ${join([raw('v.bsk'), raw('v.bdomain'), ...key])} order by v.bdate_from`;
  const state = sql`row(${join(compared)})`;
  // The inner query borrows reserved names, which no column has: `tdate_from` is the end of the version before,
  // `tdate_to` is the end of the last one, and `dv_change` says whether the values differ from those before.
  return sql`
    select bsk, bdomain, bdate_from, lead(tdate_from, 1, tdate_to) over (${byKey}) as bdate_to ${join(names, '')}
    from (select v.bsk, v.bdomain, v.bdate_from ${join(values, '')},
                 lag(v.bdate_to) over versions as tdate_from, last_value(v.bdate_to) over versions as tdate_to,
                 lag(${state}) over versions is distinct from ${state} as dv_change
          from ${rows}
          window versions as (${byKey} rows between unbounded preceding and unbounded following)) v
    where dv_change or tdate_from <> bdate_from`;
}
