import { type Fragment, identifier, type SqlDatabase, type SqlValue, sql } from '@red/core';
import { checkInput, dateOption, isDate, join, raw } from '@red/core/internal';
import { z } from 'zod';
import type { HistoryColumn } from '../model/match-columns.js';
import type { Key } from '../model/row-values.js';
import { historyOf, keyColumns, liveColumns, type TrackedRelation } from './tracked-table.js';

/**
 * SQL for a table and its history. Both get the column aliases `c0`, `c1` and so on, which clash with no other name.
 */
export interface Entries {
  readonly columns: readonly HistoryColumn[];
  readonly key: readonly HistoryColumn[];
  alias(column: HistoryColumn): Fragment;
  /** The aliases of all columns. `keyList` has those of the key. */
  readonly row: Fragment;
  readonly keyList: Fragment;
  /** The table's rows, or none while it keeps no history. */
  readonly rows: Fragment;
  /** The table's rows that meet a condition on the alias `r`. */
  rowsWhere(condition: Fragment): Fragment;
  /** The entries. `gain` is what the change added to the number of rows with its key: 1, 0 or -1. */
  readonly entries: Fragment;
}

const textType = /^(?:text|character varying|bpchar|name)(?:\[\])?$/;

export function entriesOf(db: SqlDatabase, { relation, tracked }: TrackedRelation): Entries {
  const columns = liveColumns(tracked);
  const key = keyColumns(tracked);
  const alias = (column: HistoryColumn): Fragment => raw(`c${columns.indexOf(column)}`);
  const named = (value: (column: HistoryColumn) => Fragment): Fragment =>
    join(columns.map((column) => sql`${value(column)} as ${alias(column)}`));
  const history = historyOf(db, tracked);
  const stored = named(({ historyName }) => identifier(historyName));
  // The history table has the default collation, and Postgres cannot compare text across two collations.
  const collation = ({ historyType }: HistoryColumn): Fragment =>
    raw(textType.test(historyType) ? ' collate "default"' : '');
  const rowsWhere = (condition: Fragment): Fragment => sql`
    (select ${named((column) => sql`${asHistoryType('r', column)}${collation(column)}`)} from ${raw(relation.label)} as r where ${condition})`;
  return {
    columns,
    key,
    alias,
    row: join(columns.map(alias)),
    keyList: join(key.map(alias)),
    rows: tracked.hasHistory ? rowsWhere(sql`true`) : sql`(select ${stored} from ${history} where false)`,
    rowsWhere,
    entries: sql`(
      select ctid as address, history_step as step, history_position as position, history_at as at, history_began as began,
             history_transaction as transaction, history_batch as batch, history_operation as operation,
             history_role as role, history_user as user_name,
             case when history_operation in ('insert', 'track') then 1
                  when history_operation = 'update' then 0 else -1 end as gain,
             ${stored}
      from ${history}
      where history_step >= ${tracked.firstStep})`,
  };
}

/**
 * For each key, the row as it was before the entries in `undone`. `existed` is false where there was no row, and
 * `remains` says whether there is one now. `existed` is computed from the sum of gains and not from the first entry,
 * because one statement can delete and insert a key, and Postgres fires those triggers in any order.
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

const keyPart = z.union([z.string(), z.number(), z.bigint(), z.boolean(), dateOption]);

/** The list of a key's values, to compare with `keyList`. */
export function keyValues({ key }: Entries, given: Key): Fragment {
  const schema = z.strictObject(Object.fromEntries(key.map(({ name }) => [name, keyPart])));
  const parts = checkInput(schema, given, 'The key');
  const plain = (part: Key[string]): SqlValue => (isDate(part) ? part.toISOString() : part);
  return join(
    key.map(({ name, historyType }) => sql`${plain(parts[name] as Key[string])}::${raw(historyType)}`),
  );
}

export function rowsBeforeBatch(source: Entries, batch: number): Fragment {
  const { entries, rows, keyList } = source;
  const written = sql`(select * from ${entries} as entry where batch = ${batch})`;
  const live = sql`(select * from ${rows} as live where (${keyList}) in (select ${keyList} from ${written} as own))`;
  return rowsBefore(source, written, live);
}

/** Whether the table's row `alias` has the key of the row `past`. */
export function hasKeyOf(source: Entries, alias: string): Fragment {
  const equal = (column: HistoryColumn): Fragment =>
    sql`${asHistoryType(alias, column)} = past.${source.alias(column)}`;
  return join(source.key.map(equal), ' and ');
}

/** A column of the table's row `alias`, cast to its type in the history table. */
function asHistoryType(alias: string, { name, historyType }: HistoryColumn): Fragment {
  return sql(['', `::${historyType}`], identifier(alias, name));
}
