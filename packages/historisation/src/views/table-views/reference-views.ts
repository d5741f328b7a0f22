import { type Fragment, identifier, type Reference, type SqlDatabase, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { isTrackedName } from '../../model/privacy/tracked-parents.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { View } from '../ddl/view.js';
import { combine, openStamp, referringColumns, relationsOf } from '../sql/relations.js';
import { declaredColumns, technicalColumns } from './view-columns.js';

/** The fused keys, for a query on these tables. Naming `adm.fusion` keeps Citus from calling the function on a worker. */
function fusedKeysFor(db: SqlDatabase, tables: readonly StoredTable[]): Fragment {
  if (!tables.some(({ distributed }) => distributed)) return db.name('adm', 'fused_key');
  return sql`(
    select (${db.name('adm', 'fused_keys')}()).* from (select 1 from ${db.name('adm', 'fusion')} limit 1) one offset 0)`;
}

/** FV: each fused key with its entity. */
export function fusionView(db: SqlDatabase, table: StoredTable): View {
  return {
    name: db.name('psa', `${table.name}_fv`),
    columns: technicalColumns(table, 'f', 'bsk entity_bsk'),
    from: sql`from ${fusedKeysFor(db, [table])} f where f.table_name = ${table.name}`,
  };
}

/**
 * HV shows the parent of each reference. CV and CVR show references to a missing parent, inside and outside the key. If
 * the parent table is not among `tables`, all of its keys are missing, unless it is a tracked table.
 */
export function referenceViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  if (table.references.length === 0) return [];
  const { versions, links } = relationsOf(db, table);
  const parents = tables.filter(({ name }) => table.references.some((reference) => reference.table === name));
  const fusedKeys = fusedKeysFor(db, [table, ...parents]);
  const referring = referringColumns(table);

  const resolved = ({ name, table: parent, columns }: Reference): Fragment => {
    const same = columns.map((c) => sql`h.${identifier(c)} is not distinct from v.${identifier(c)}`);
    return sql`
      select v.bsk, v.bdomain, v.bdate_from, v.bdate_to, h.ht_reference, h.parent_bsk,
             coalesce(f.entity_bsk, h.parent_bsk) as entity_bsk, ${join(referring.map((c) => identifier('h', c.name)))}
      from ${versions} v
      join ${links} h on h.bsk = v.bsk and h.ht_reference = ${name} and ${combine('and', same)}
      left join ${fusedKeys} f on f.table_name = ${parent} and f.bsk = h.parent_bsk
      where v.tdate_to = ${openStamp}`;
  };
  const missing = (reference: Reference): Fragment => {
    if (!parents.some(({ name }) => name === reference.table)) return resolved(reference);
    // Postgres plans these as it would NOT EXISTS. Citus needs subqueries that it can run alone, and OFFSET says so.
    const alone = raw(table.distributed ? 'offset 0' : '');
    const open = sql`${db.name('psa', reference.table)} p where p.tdate_to = ${openStamp}`;
    return sql`
      select r.* from (${resolved(reference)}) r
      left join (select p.bsk from ${open} ${alone}) own on own.bsk = r.entity_bsk
      left join (select f.entity_bsk from ${fusedKeys} f, ${open}
                 and f.table_name = ${reference.table} and p.bsk = f.bsk ${alone}) fused on fused.entity_bsk = r.entity_bsk
      where own.bsk is null and fused.entity_bsk is null`;
  };
  const view = (suffix: string, parts: readonly Fragment[]): View => ({
    name: db.name('psa', table.name + suffix),
    columns: [
      ...technicalColumns(table, 'r', 'bsk bdomain bdate_from bdate_to ht_reference parent_bsk entity_bsk'),
      ...declaredColumns(referring, 'r'),
    ],
    from:
      parts.length > 0
        ? sql`from (${join(parts, ' union all ')}) r`
        : sql`from ${db.name('psa', `${table.name}_hv`)} r where false`,
  });
  const inKey = ({ columns }: Reference): boolean => columns.every((c) => table.key.includes(c));
  const checked = table.references.filter(
    (reference) => !isTrackedName(reference.table) || parents.some(({ name }) => name === reference.table),
  );

  return [
    view('_hv', table.references.map(resolved)),
    view('_cv', checked.filter(inKey).map(missing)),
    view('_cvr', checked.filter((reference) => !inKey(reference)).map(missing)),
  ];
}
