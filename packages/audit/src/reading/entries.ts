import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { KeptColumn } from '../columns/match-columns.js';
import { asKept, historyOf, keyColumns, liveColumns } from '../storage/tracked-table.js';
import type { TrackedRelation } from '../tracking/apply-tracking.js';

/** A table and its history under the column names `c0`, `c1` …, which clash with nothing. */
export interface Entries {
  readonly columns: readonly KeptColumn[];
  readonly key: readonly KeptColumn[];
  alias(column: KeptColumn): Fragment;
  /** Lists of aliases. */
  readonly row: Fragment;
  readonly keyList: Fragment;
  /** The table's rows, or none while it keeps no history. */
  readonly rows: Fragment;
  /** Those of its rows `r` that meet a condition. */
  rowsWhere(condition: Fragment): Fragment;
  /** The entries. `gain` is what the change added to the number of rows with its key: 1, 0 or -1. */
  readonly entries: Fragment;
}

export function entriesOf(db: SqlDatabase, { relation, tracked }: TrackedRelation): Entries {
  const columns = liveColumns(tracked);
  const key = keyColumns(tracked);
  const alias = (column: KeptColumn): Fragment => raw(`c${columns.indexOf(column)}`);
  const named = (value: (column: KeptColumn) => Fragment): Fragment =>
    join(columns.map((column) => sql`${value(column)} as ${alias(column)}`));
  const history = historyOf(db, tracked);
  // The history has the default collation, and Postgres compares under one only.
  const rowsWhere = (condition: Fragment): Fragment => sql`
    (select ${named((column) => collated(asKept('r', column), column))} from ${raw(relation.label)} as r where ${condition})`;
  return {
    columns,
    key,
    alias,
    row: join(columns.map(alias)),
    keyList: join(key.map(alias)),
    rows: tracked.hasHistory
      ? rowsWhere(sql`true`)
      : sql`(select ${named(({ historyName }) => identifier(historyName))} from ${history} where false)`,
    rowsWhere,
    entries: sql`(
      select ctid as address, history_step as step, history_position as position, history_at as at, history_began as began,
             history_transaction as transaction, history_batch as batch, history_operation as operation,
             history_role as role, history_user as user_name,
             case when history_operation in ('insert', 'track') then 1
                  when history_operation = 'update' then 0 else -1 end as gain,
             ${named(({ historyName }) => identifier(historyName))}
      from ${history}
      where history_step >= ${tracked.firstStep})`,
  };
}

function collated(value: Fragment, { historyType }: KeptColumn): Fragment {
  return /^(?:text|character varying|bpchar|name)(?:\[\])?$/.test(historyType)
    ? sql`${value} collate "default"`
    : value;
}

/**
 * For each key, the row as it was before the entries in `undone`; `existed` is false where there was none.
 * Existence is counted, not read off the first entry: one statement can delete and insert a key, and Postgres
 * fires its triggers in no telling order.
 */
export function rowsBefore({ row, keyList }: Entries, undone: Fragment, rows: Fragment): Fragment {
  return sql`(
    select distinct on (${keyList}) ${row}, step,
           sum(present - gain) over same_key > 0 as existed, sum(present) over same_key > 0 as remains
    from (
      select ${row}, step, position, gain, 0 as present from ${undone} as undone
      union all
      select ${row}, null, null, 0, 1 from ${rows} as live
    ) as states
    window same_key as (partition by ${keyList})
    order by ${keyList}, gain = 1, step, position)`;
}
