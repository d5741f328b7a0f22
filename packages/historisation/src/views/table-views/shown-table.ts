import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { codecs, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { ViewColumn } from '../ddl/view.js';
import { openStamp } from '../sql/relations.js';
import type { ShownLayer } from './argument-checks.js';
import { declaredColumns } from './view-columns.js';

/** A declared or computed column of the views, as a column of the row `v`. */
export interface ShownColumn extends ViewColumn {
  readonly inKey: boolean;
  /** False if a change in this column alone has never made a version. */
  readonly isTracked: boolean;
}

/**
 * A table as its views in PSB or PSV show it. The functions and the dimension are built on those views alone, so a
 * reader's grants hold for them without any code of their own.
 */
export interface ShownTable {
  readonly db: SqlDatabase;
  readonly layer: ShownLayer;
  readonly table: StoredTable;
  /** The SQL type of business time. */
  readonly moment: string;
  readonly columns: readonly ShownColumn[];
  /** True if its views read shards directly. Citus cannot do that inside a function in the language SQL. */
  readonly readsShards: boolean;
  view(suffix: '' | '_ta' | '_dr'): Fragment;
}

export function shownTable(db: SqlDatabase, layer: ShownLayer, table: StoredTable): ShownTable {
  const visible = table.columns.filter(({ hidden }) => !hidden);
  const named = [...visible.map((column) => ({ ...column, name: column.exposeAs })), ...table.computed];
  return {
    db,
    layer,
    table,
    moment: codecs[table.businessTime].sqlType,
    columns: declaredColumns(named, 'v').map((column, index) => ({
      ...column,
      inKey: table.key.includes(visible[index]?.name ?? ''),
      isTracked: visible[index]?.everTracked ?? true,
    })),
    readsShards: layer === 'psb' && table.distributed,
    view: (suffix) => db.name(layer, table.name + suffix),
  };
}

/** A column of a row, in a form that can be compared without PostGIS on the search path. */
export function comparable(row: Fragment, { name, sqlType }: ViewColumn): Fragment {
  return sql`${row}.${identifier(name)}${raw(sqlType === 'geometry' ? '::text' : '')}`;
}

/** A condition: the version `v` is believed at this technical time, or now if that is NULL. */
export function knownAtOrNow(knownAt: Fragment): Fragment {
  return sql`case when ${knownAt} is null then v.tdate_to = ${openStamp}
                  else v.tdate_from <= ${knownAt} and v.tdate_to > ${knownAt} end`;
}
