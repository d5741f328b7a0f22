import { type Fragment, identifier, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { relationsOf } from '../sql/relations.js';
import { declaredColumns, technicalColumns } from './view-columns.js';

/** DV, PV and PV2, which show what each run did. */
export function runViews(db: SqlDatabase, table: StoredTable): View[] {
  const slices = (suffix: string, where: string): View => ({
    name: db.name('psa', table.name + suffix),
    columns: [
      { name: 'opened_run', sqlType: 'integer', expression: raw('v.opened_run') },
      ...technicalColumns(
        table,
        'v',
        'bsk bdomain bdate_from bdate_to tdate_from tdate_to stated_run stated_line',
      ),
      ...declaredColumns(table.columns, 'v'),
    ],
    from: sql`from ${relationsOf(db, table).versions} v ${raw(where)}`,
  });
  const stated = table.validity ? [slices('_pv2', 'where v.stated_run = v.opened_run')] : [];
  return [differenceView(db, table), slices('_pv', ''), ...stated];
}

/** Compares the versions that a run opened with those that it closed. A deleted row shows its last values. */
function differenceView(db: SqlDatabase, table: StoredTable): View {
  const { versions } = relationsOf(db, table);
  const range = raw(table.businessTime === 'date' ? 'daterange' : 'tstzrange');
  const multirange = raw(table.businessTime === 'date' ? 'datemultirange' : 'tstzmultirange');
  const list = (alias: string, columns: StoredTable['columns']): Fragment =>
    join(columns.map(({ name }) => identifier(alias, name)));
  const tracked = table.columns.filter(({ everTracked }) => everTracked);
  // Geometries are compared as text, because a Citus worker would not find PostGIS's operator on its search path.
  const compared = (alias: string): Fragment =>
    sql`row(${join(tracked.map(({ name, type }) => sql`${identifier(alias, name)}${raw(type === 'geometry' ? '::text' : '')}`))})`;

  /**
   * The periods of a version that a run opened and where it closed no other version (added), or the reverse (deleted).
   */
  const unmatched = (change: string, own: string, other: string): Fragment => sql`
    select v.${raw(own)} as opened_run, ${change}::text as dv_change, v.bsk, v.bdomain,
           lower(parts.part) as bdate_from, upper(parts.part) as bdate_to, ${list('v', table.columns)}
    from ${versions} v,
         unnest(${multirange}(${range}(v.bdate_from, v.bdate_to)) - (
           select coalesce(range_agg(${range}(o.bdate_from, o.bdate_to)), '{}') from ${versions} o
           where (o.bsk, o.bdomain, o.${raw(other)}) = (v.bsk, v.bdomain, v.${raw(own)}))) as parts (part)
    where v.${raw(own)} is not null`;

  return {
    name: db.name('psa', `${table.name}_dv`),
    columns: [
      ...technicalColumns(table, 'd', 'opened_run dv_change bsk bdomain bdate_from bdate_to'),
      ...declaredColumns(table.columns, 'd'),
    ],
    from: sql`from (
      ${unmatched('added', 'opened_run', 'closed_run')}
      union all
      ${unmatched('deleted', 'closed_run', 'opened_run')}
      union all
      select v.opened_run, 'changed', v.bsk, v.bdomain,
             greatest(v.bdate_from, o.bdate_from), least(v.bdate_to, o.bdate_to), ${list('v', table.columns)}
      from ${versions} v
      join ${versions} o on (o.bsk, o.bdomain, o.closed_run) = (v.bsk, v.bdomain, v.opened_run)
      where o.bdate_from < v.bdate_to and v.bdate_from < o.bdate_to
        and ${compared('v')} is distinct from ${compared('o')}
    ) d`,
  };
}
