import { type Fragment, identifier, join, type Reference, type SqlDatabase, sql, type View } from '@red/core';
import type { StoredTable } from '../../definition/stored-table.js';
import { combine, openStamp, referringColumns, relationsOf } from './relations.js';
import { declaredColumns, technicalColumns } from './view-columns.js';

/** FV: each fused key with its entity. */
export function fusionView(db: SqlDatabase, table: StoredTable): View {
  return {
    name: db.name('psa', `${table.name}_fv`),
    columns: technicalColumns(table, 'f', 'bsk entity_bsk'),
    from: sql`from ${db.name('adm', 'fused_key')} f where f.table_name = ${table.name}`,
  };
}

/** HV, CV and CVR. `loaded` names the parents that exist; every reference to another is missing. */
export function referenceViews(db: SqlDatabase, table: StoredTable, loaded: ReadonlySet<string>): View[] {
  if (table.references.length === 0) return [];
  const { versions, links } = relationsOf(db, table);
  const fusedKeys = db.name('adm', 'fused_key');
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
    if (!loaded.has(reference.table)) return resolved(reference);
    const parents = sql`select from ${db.name('psa', reference.table)} p where p.tdate_to = ${openStamp}`;
    return sql`
      select * from (${resolved(reference)}) r
      where not exists (${parents} and p.bsk = r.entity_bsk)
        and not exists (${parents} and p.bsk in (
          select f.bsk from ${fusedKeys} f where f.table_name = ${reference.table} and f.entity_bsk = r.entity_bsk))`;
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

  return [
    view('_hv', table.references.map(resolved)),
    view('_cv', table.references.filter(inKey).map(missing)),
    view('_cvr', table.references.filter((reference) => !inKey(reference)).map(missing)),
  ];
}
