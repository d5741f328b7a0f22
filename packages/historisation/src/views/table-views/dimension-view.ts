import { type Fragment, sql } from '@red/core';
import { defaultDomain, namesBeside, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { present, validAt } from './base-views.js';
import { mergedPeriods } from './merged-periods.js';
import { comparable, type ShownTable } from './shown-table.js';
import { technicalColumns } from './view-columns.js';

/** It is not reserved: a table may be named `customer_dim`. The table `customer` then has no dimension. */
export const dimensionSuffix = '_dim';

export function hasDimension(table: string, tables: readonly Pick<StoredTable, 'name'>[]): boolean {
  return !tables.some(({ name }) => name === table + dimensionSuffix);
}

/** The table whose dimension has this name, unless another table has. */
export function tableOfDimension(name: string, tables: readonly StoredTable[]): StoredTable | undefined {
  return tables.find((table) => table.name + dimensionSuffix === name);
}

/** Such as `17/2026-03-01`. It leaves out the end, the values and the run, so it stays when those change. */
function versionKey({ businessTime }: StoredTable): Fragment {
  const start =
    businessTime === 'date'
      ? raw(`to_char(v.bdate_from::timestamp, 'YYYY-MM-DD')`)
      : raw(`to_char(v.bdate_from at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`);
  return sql`v.bsk::text || '/' || ${start} || coalesce('/' || nullif(v.bdomain, ${defaultDomain}), '')`;
}

/**
 * `t_dim`, a type-2 dimension. If the views may hide a column's values, equal neighbours are merged, so that neither a
 * period nor a version key tells when such a value changed.
 */
export function dimensionView(shown: ShownTable, hidesValues: boolean): View {
  const { db, layer, table, columns, view } = shown;
  const own = [
    { name: 'version_key', sqlType: 'text', expression: versionKey(table) },
    {
      name: 'is_current',
      sqlType: 'boolean',
      expression: validAt(shown.readsShards ? present(table) : sql`(select ${present(table)})`, raw('true')),
    },
  ];
  const names = namesBeside(
    own.map(({ name }) => name),
    columns,
  );
  const versions = sql`${view('_ta')} v`;
  const compared = columns.filter((c) => c.isTracked && !c.inKey).map((c) => comparable(raw('v'), c));
  return {
    name: db.name(layer, table.name + dimensionSuffix),
    description: table.description,
    barrier: layer === 'psv',
    grantsOf: view('_ta'),
    columns: [
      ...own,
      ...technicalColumns(table, 'v', 'bsk bdomain bdate_from bdate_to'),
      ...columns.map((column, index) => ({ ...column, name: names[index] as string })),
    ],
    from: hidesValues
      ? sql`from (${mergedPeriods(shown, versions, columns, compared)}) v`
      : sql`from ${versions}`,
  };
}
