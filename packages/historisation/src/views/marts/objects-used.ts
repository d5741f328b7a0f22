import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { withLiterals } from '@red/core/internal';

/** A column that a view reads. `column` is null if it uses the relation but none of its columns. */
interface ColumnUsed {
  readonly schema: string;
  readonly name: string;
  readonly column: string | null;
}

/** A function of RED's in PSB. Postgres records which columns of its result a query uses, as those of `view`. */
export interface KnownFunction {
  readonly name: string;
  readonly view: string;
  /** True if its result may hold the values of any column. */
  readonly readsAll: boolean;
}

/** Built-in functions that run a query or read a table whose name they get as an argument. */
const runsQueries = '^((query|cursor|table|schema|database)_to_xml(_and_xmlschema)?|ts_stat|ts_rewrite)$';

/**
 * What a view reads. The search follows other views, operators, aggregates and `BEGIN ATOMIC` functions. It ends at
 * tables, and at any relation in the schemas `endAt`. `opaque` are functions and foreign tables, where Postgres cannot
 * tell what they read, and key maps, which can hold any key. `calls` are the `known` functions that it uses.
 */
export async function objectsUsed(
  tx: SqlTransaction,
  view: Fragment,
  endAt: readonly string[],
  known: readonly KnownFunction[],
): Promise<{ columns: ColumnUsed[]; opaque: string[]; calls: string[] }> {
  const ends = sql`n.nspname = any(${endAt}::name[])`;
  // pg_depend lists neither Postgres's own functions nor whole-row references, so those come from the parse trees.
  const rows = await tx.query<ColumnUsed & { opaque: string | null; call: string | null }>(sql`
    with recursive used (catalogue, id, number) as (
      select 'pg_class'::regclass::oid, ${withLiterals(view)}::regclass::oid, 0
      union
      select d.refclassid, d.refobjid, d.refobjsubid
      from used,
           lateral (select catalogue, id where catalogue in ('pg_proc'::regclass, 'pg_operator'::regclass)
                    union all
                    select r.tableoid, r.oid
                    from pg_rewrite r join pg_class c on c.oid = ev_class join pg_namespace n on n.oid = relnamespace
                    where (catalogue, id) = (c.tableoid, c.oid) and not ${ends}) part
      join pg_depend d on (d.classid, d.objid) = (part.catalogue, part.id) and d.deptype = 'n'
    ), calls as (
      select p.oid, proname, c.oid as view, reltype, "readsAll"
      from used join pg_proc p on (p.tableoid, p.oid) = (catalogue, id)
      join pg_namespace n on n.oid = pronamespace and nspname = ${tx.db.schema('psb')}
      join jsonb_to_recordset(${JSON.stringify(known)}) known (name name, view name, "readsAll" boolean) on name = proname
      join pg_class c on (relnamespace, relname) = (n.oid, view)
    ), relations as (
      select c.oid, reltype, relkind, nspname, relname, number, ${ends} as ends
      from (table used union select 'pg_class'::regclass::oid, view, 0 from calls) used
      join pg_class c on (c.tableoid, c.oid) = (catalogue, id) join pg_namespace n on n.oid = relnamespace
    ), functions as (
      select p.* from used join pg_proc p on (p.tableoid, p.oid) = (catalogue, id) where p.oid not in (select oid from calls)
    ), trees (tree) as (
      select ev_action::text from pg_rewrite where ev_class in (select oid from relations where not ends)
      union all
      select prosqlbody::text from functions where prosqlbody is not null
    ), whole_rows (type) as (
      select found[1]::oid from trees, regexp_matches(tree, ':varattno 0 :vartype (\\d+)', 'g') found
      union
      select reltype from calls where "readsAll"
      union
      -- The whole row of a named join has no type by which to tell its tables.
      select reltype from relations, trees
      where tree ~ ':varattno 0 :vartype 2249 ' and tree ~ '\\} :rtindex '
    )
    select nspname as schema, relname as name, attname as "column", null as opaque, null as call
    from relations r
    left join pg_attribute a on attrelid = r.oid and attnum > 0 and not attisdropped
                            and (attnum = number or reltype in (table whole_rows))
    where ends or relkind in ('r', 'p', 'm', 'f')
    union
    -- A partition changes whenever its table is said to.
    select n.nspname, c.relname, null, null, null
    from relations r join pg_class c on c.oid = pg_partition_root(r.oid) join pg_namespace n on n.oid = relnamespace
    where c.oid <> r.oid and not ends
    union
    select null, null, null, oid::regclass::text, null from relations
    where relkind = 'f' or (nspname = ${tx.db.schema('adm')} and relname in (select key_map from ${tx.db.name('adm', 'key_domain')}))
    union
    select null, null, null, p.oid::regprocedure::text, null
    from functions p join pg_language l on l.oid = prolang
    where prosqlbody is null
      and not (provolatile = 'i' and (lanname in ('c', 'internal') or exists (
                 select from pg_depend where (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))))
    union
    select null, null, null, p.oid::regprocedure::text, null
    from trees, regexp_matches(tree, ':funcid (\\d+)', 'g') found join pg_proc p on p.oid = found[1]::oid
    where pronamespace = 'pg_catalog'::regnamespace and proname ~ ${runsQueries}
    union
    select null, null, null, null, proname::text from calls
    order by 1, 2, 3, 4, 5`);
  return {
    columns: rows.filter(({ opaque, call }) => opaque === null && call === null),
    calls: rows.flatMap(({ call }) => call ?? []),
    opaque: rows.flatMap(({ opaque }) => opaque ?? []),
  };
}
