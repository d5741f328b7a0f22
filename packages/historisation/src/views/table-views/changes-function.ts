import { type Fragment, identifier, sql } from '@red/core';
import { join, namesBeside, raw, withLiterals } from '@red/core/internal';
import type { QueryFunction } from '../ddl/query-functions.js';
import { checkCall } from './argument-checks.js';
import { comparable, type ShownColumn, type ShownTable } from './shown-table.js';

const ownColumns = Object.entries({
  change: 'text',
  column_name: 'text',
  old_value: 'text',
  new_value: 'text',
  run: 'integer',
  known_at: 'timestamptz',
}).map(([name, sqlType]) => ({ name, sqlType }));

/** The date and the technical time of a point. The present lies after every run, and before the open end. */
const pointAt = (date: string, knownAt: string): Record<'date' | 'knownAt' | 'stamp', Fragment> => ({
  date: raw(date),
  knownAt: raw(knownAt),
  stamp: raw(`coalesce(${knownAt}, '9999-12-30 00:00:00+00')`),
});
const [oldPoint, newPoint] = [pointAt('$1', '$3'), pointAt('$2', '$4')];
type Point = typeof oldPoint;

/** Holds for every version `v` that has been the row of the point's date, up to the point's technical time. */
const hasCovered = ({ date, knownAt }: Point): Fragment =>
  sql`(v.bdate_from <= ${date} and v.bdate_to > ${date} and (${knownAt} is null or v.tdate_from <= ${knownAt}))`;
const isRowAt = (point: Point): Fragment => sql`(${hasCovered(point)} and v.tdate_to > ${point.stamp})`;

/** Is true if the version `v` is the row at only one of the points. Most versions fail the first test, which is cheap. */
function isRowAtOnePoint(): Fragment {
  const stamps = sql`${oldPoint.stamp}, ${newPoint.stamp}`;
  const startsOrEndsBetween = sql`v.bdate_from > least($1, $2) or v.bdate_to <= greatest($1, $2)
    or ${oldPoint.stamp} <> ${newPoint.stamp} and (v.tdate_from > least(${stamps}) or v.tdate_to <= greatest(${stamps}))`;
  const [isOld, isNew] = [isRowAt(oldPoint), isRowAt(newPoint)];
  return sql`(${startsOrEndsBetween}) and (${isOld} and not ${isNew} or ${isNew} and not ${isOld})`;
}

/**
 * `t_changes(old_date, new_date, old_known_at, new_known_at)`: one row for each column of each key that differs between
 * the two points. It is `diff` with `byColumn`, in SQL.
 */
export function changesFunction(shown: ShownTable): QueryFunction {
  const { layer, table, moment, columns } = shown;
  const parameters = [
    { name: 'old_date', sqlType: moment },
    { name: 'new_date', sqlType: moment },
    { name: 'old_known_at', sqlType: 'timestamptz', isOptional: true as const },
    { name: 'new_known_at', sqlType: 'timestamptz', isOptional: true as const },
  ];
  const key = columns.filter(({ inKey }) => inKey);
  const keyNames = namesBeside(
    [...parameters, ...ownColumns].map(({ name }) => name),
    key,
  );
  return {
    layer,
    name: `${table.name}_changes`,
    parameters,
    result: [
      { name: 'bsk', sqlType: 'bigint' },
      { name: 'bdomain', sqlType: 'text' },
      ...key.map(({ sqlType }, index) => ({ name: keyNames[index] as string, sqlType })),
      ...ownColumns,
    ],
    // Compiling an expression for each column would take longer than the query. A nested loop would scan a secured
    // view once for each key.
    definition: () => sql`language plpgsql stable set jit = off set enable_nestloop = off
      set work_mem = '32MB' set plan_cache_mode = force_custom_plan
      as ${withLiterals(changesBody(shown, key))}`,
  };
}

/** It first finds the keys that have another version at the two points, and then reads the history of only those. */
function changesBody(shown: ShownTable, key: readonly ShownColumn[]): Fragment {
  const { db, layer, table, view } = shown;
  const checks = [
    ...['$1', '$2'].map((date) => checkCall(db, layer, 'check_date', table.name, raw(date))),
    ...['$3', '$4'].map((time) => checkCall(db, layer, 'check_known_at', table.name, raw(time))),
  ];
  // An aggregate that sorts by itself is much slower. But Citus does not keep the order of a subquery.
  const order = raw(shown.readsShards ? 'order by v.tdate_from desc' : '');
  const historyAt = (point: Point): Fragment =>
    sql`array_agg(row(v.*)::${view('_dr')} ${order}) filter (where ${hasCovered(point)})`;
  // With a single shard Citus would send the whole query to a worker, which does not have the view's row type.
  const onCoordinator = raw(shown.readsShards ? 'where exists (select 1 from pg_catalog.pg_am)' : '');
  const histories = sql`
    select v.bsk, v.bdomain, ${historyAt(oldPoint)} as olds, ${historyAt(newPoint)} as news
    from (select * from ${view('_dr')} v
          where (${hasCovered(oldPoint)} or ${hasCovered(newPoint)})
            and v.bsk in (select v.bsk from ${view('_dr')} v where ${isRowAtOnePoint()})
          order by v.bsk, v.bdomain, v.tdate_from desc offset 0) v ${onCoordinator}
    group by v.bsk, v.bdomain`;
  return sql`#variable_conflict use_column
    begin
      perform ${join(checks)};
      if $1 is null or $2 is null then return; end if;
      return query ${changesIn(
        histories,
        shown.columns.filter(({ isTracked }) => isTracked),
        key,
      )};
    end`;
}

/**
 * `histories` has each key's versions at the two points, newest first. The run behind a change is looked for in those of
 * the later point, or in the others if there are none. `n` numbers the columns.
 */
function changesIn(
  histories: Fragment,
  columns: readonly ShownColumn[],
  key: readonly ShownColumn[],
): Fragment {
  const [before, after] = [raw('(before)'), raw('(after)')];
  const differs = (left: Fragment, right: Fragment, column: ShownColumn): Fragment =>
    sql`${comparable(left, column)} is distinct from ${comparable(right, column)}`;
  const ofColumn = (value: (column: ShownColumn) => Fragment): Fragment =>
    sql`case n when 0 then null ${join(
      columns.map((c, index) => sql`when ${raw(String(index + 1))} then ${value(c)}`),
      ' ',
    )} end`;
  const textIn = (row: Fragment): Fragment => ofColumn(({ name }) => sql`${row}.${identifier(name)}::text`);

  // The key of an added or deleted row is always listed, so that a row of NULLs is listed too.
  const differing = columns.map((column, index) => {
    const always = raw(column.inKey ? `change <> 'changed' or` : '');
    return sql`case when ${always} ${differs(before, after, column)} then ${raw(String(index + 1))} end`;
  });
  const keyValues = key.map(
    ({ name }) =>
      sql`case when change = 'deleted' then (before).${identifier(name)} else (after).${identifier(name)} end,`,
  );
  const rowAt = (history: string, { stamp }: Point): Fragment =>
    sql`case when (${raw(history)}[1]).tdate_to > ${stamp} then ${raw(history)}[1] end`;
  const usesOlds = sql`(olds is not null and (news is null or (${oldPoint.stamp}, $1) > (${newPoint.stamp}, $2)))`;
  const setsValue = (index: string): Fragment => {
    const [version, earlier] = [raw(`(versions[${index}])`), raw(`(versions[${index} + 1])`)];
    return sql`${earlier}.tdate_to is distinct from ${version}.tdate_from
      or ${ofColumn((column) => differs(version, earlier, column))}::boolean`;
  };

  return sql`
    with compared as (
      select bsk, bdomain, ${rowAt('olds', oldPoint)} as before, ${rowAt('news', newPoint)} as after,
             case when ${usesOlds} then olds else news end as versions, ${usesOlds} as uses_olds
      from (${histories}) histories offset 0
    ), classified as (
      select *, case when (before).bsk is null then 'added' when (after).bsk is null then 'deleted' else 'changed' end as change,
             case when uses_olds then (before).bsk else (after).bsk end is null as was_closed
      from compared where (before).bsk is not null or (after).bsk is not null offset 0
    ), by_column as (
      select *, unnest(array_remove(array[${join(differing)}]::integer[], null)) as n from classified
    ), explained as (
      select *, versions[case when was_closed or ${setsValue('1')} then 1
                              else (select i from generate_subscripts(versions, 1) i where ${setsValue('i')} limit 1) end] as cause
      from by_column offset 0
    )
    select bsk, bdomain, ${join(keyValues, ' ')} change, (${columns.map(({ name }) => name)}::text[])[n],
           ${textIn(before)}, ${textIn(after)},
           case when was_closed then (cause).closed_run else (cause).opened_run end,
           case when was_closed then (cause).tdate_to else (cause).tdate_from end
    from explained`;
}
