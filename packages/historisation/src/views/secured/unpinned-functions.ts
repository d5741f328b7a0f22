import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { layers, raw, withLiterals } from '@red/core/internal';

/** True if the function `p` is unpinned: it does not set a search path that ends in `pg_temp`. */
export const isUnpinned: Fragment = raw(
  `not exists (select from unnest(p.proconfig) setting where setting ~ '^search_path=.*, pg_temp$')`,
);

/**
 * The application's unpinned functions that a view calls. They resolve names while they run, so they could find a
 * reader's temporary objects, and would then run that reader's code as the owner.
 */
export async function unpinnedFunctions(tx: SqlTransaction, view: Fragment): Promise<string[]> {
  const rows = await tx.query<{ name: string }>(sql`
    with recursive used (catalogue, id) as (
      select 'pg_class'::regclass::oid, ${withLiterals(view)}::regclass::oid
      union
      select d.refclassid, d.refobjid
      from used,
           lateral (select catalogue, id
                    union all
                    select tableoid, oid from pg_rewrite where (catalogue, id) = ('pg_class'::regclass, ev_class)
                    union all
                    select tableoid, oid from pg_policy where (catalogue, id) = ('pg_class'::regclass, polrelid)) part
      join pg_depend d on (d.classid, d.objid) = (part.catalogue, part.id) and d.deptype = 'n'
    )
    select p.oid::regprocedure as name
    from used
    join pg_proc p on (p.tableoid, p.oid) = (catalogue, id)
    join pg_language l on l.oid = prolang and lanname not in ('c', 'internal')
    join pg_namespace n on n.oid = pronamespace and nspname <> all(${layers.map(tx.db.schema)}::name[])
    where prosqlbody is null
      and ${isUnpinned}
      and not exists (select from pg_depend where (classid, objid, deptype) = (catalogue, id, 'e'))
    order by p.oid`);
  return rows.map(({ name }) => name);
}
