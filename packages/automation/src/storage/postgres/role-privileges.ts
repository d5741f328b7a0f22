import { historyPrivileges } from '@red/audit/internal';
import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { admitApplications } from '@red/historisation/internal';
import { guardedTables } from './history-guards.js';
import { type RoleKind, rightsOf } from './role-kinds.js';

/** A query for each privilege that a role of this kind needs, with the current ACL of its object as `entries`. */
function needed(db: SqlDatabase, kind: RoleKind): Fragment {
  const layers = (['tsa', 'psa', 'psb', 'apb', 'adm'] as const).map(db.schema);
  const adm = db.schema('adm');
  const rights = rightsOf[kind];
  const ofTables = rights.tables.map(([layer, ending, list]) => ({ schema: db.schema(layer), ending, list }));
  const tables =
    kind === 'application'
      ? guardedTables(db)
      : sql`select distinct table_name from ${db.name('adm', 'table_definition')}`;
  return sql`
    with layer as (select * from pg_namespace where nspname = any(${layers}::name[])),
    relation as (
      select c.oid, nspname, relname, relkind, relacl, format('%I.%I', nspname, relname) as object,
             case when relkind = 'S' then 'sequence' else 'table' end as kind
      from layer join pg_class c on relnamespace = layer.oid
      where relkind in ('r', 'p', 'v', 'S') and (nspname, relname) <> (${adm}, 'mask_secret')
    ),
    written (oid, list) as (
      select oid, value from relation join jsonb_each(${JSON.stringify(rights.adm)}) on (nspname, relname) = (${adm}, key)
      union all
      select oid, case when relkind = 'S' then '["UPDATE"]' else ${JSON.stringify(rights.keyMaps)}::jsonb end
      from relation where nspname = ${adm} and relname ~ '^keys_'
      union all
      select oid, list
      from (${tables}) as stored, jsonb_to_recordset(${JSON.stringify(ofTables)}) as part (schema text, ending text, list jsonb), relation
      where (nspname, relname) = (schema, table_name || ending)
      union all
      select oid, ${JSON.stringify(rights.marts)}::jsonb from relation where nspname = ${db.schema('apb')} and relkind <> 'v'
    )
    select 'schema' as kind, quote_ident(nspname) as object, 'USAGE' as privilege, '' as columns, nspacl as entries
    from layer
    union all
    select kind, object, 'SELECT', '', relacl from relation where relkind <> 'S' or oid in (select oid from written)
    union all
    select kind, object, split_part(given, ' ', 1), case when attname is null then '' else format(' (%I)', attname) end,
           case when attname is null then relacl else attacl end
    from written join relation using (oid) cross join jsonb_array_elements_text(list) as given
    left join pg_attribute on attrelid = oid and attname = split_part(given, ' ', 2)
    union all
    select 'routine', p.oid::regprocedure::text, 'EXECUTE', '', proacl
    from layer join pg_proc p on pronamespace = layer.oid
    where prorettype <> 'trigger'::regtype
      and (proname = any(${rights.functions}::name[]) or nspname = ${db.schema('psb')}
           or not prosecdef and (nspname = ${adm} or proname = 'await_workers'))`;
}

/** Grants the privileges that the role lacks, or revokes those that it has. The owner is left alone. */
export function setPrivileges(
  db: SqlDatabase,
  kind: RoleKind,
  role: string,
  verb: 'grant' | 'revoke',
): Promise<'changed' | 'unchanged' | 'no role'> {
  return db.transaction(async (tx) => {
    const [found] = await tx.query<{ oid: string; owns: string }>(sql`
      select r.oid, r.oid = nspowner as owns from pg_roles r, pg_namespace
      where rolname = ${role} and nspname = ${db.schema('adm')}`);
    if (!found) return 'no role';
    if (found.owns === 't') return 'unchanged';
    const ofHistory = kind === 'application' ? sql`union all ${historyPrivileges(db, role, verb)}` : sql``;
    const statements = await tx.query<{ statement: string }>(sql`
      select format('%s %s on %s %s %s %I', ${verb}::text, privileges, kind, string_agg(object, ', ' order by object),
                    ${verb === 'grant' ? 'to' : 'from'}::text, ${role}::text) as statement
      from (
        select kind, object, string_agg(lower(privilege) || columns, ', ' order by privilege, columns) as privileges
        from (select distinct on (object, privilege, columns) * from (${needed(db, kind)} ${ofHistory}) as listed) as needed
        where ${verb === 'revoke'}::boolean = exists (
          select from aclexplode(entries) where grantee = ${found.oid}::oid and privilege_type = privilege)
        group by kind, object
      ) as by_object
      group by kind, privileges order by 1`);
    if (statements.length === 0) return 'unchanged';
    for (const { statement } of statements) await tx.script(raw(statement));
    if (kind === 'application') await admitApplications(tx);
    return 'changed';
  });
}

/** True if the role can rewrite history through rights from elsewhere, such as a membership. */
export async function canRewriteHistory(db: SqlDatabase, role: string): Promise<boolean> {
  const found = await db.query(sql`
    select from pg_roles r, pg_namespace adm
    where rolname = ${role} and nspname = ${db.schema('adm')}
      and (pg_has_role(r.oid, nspowner, 'member') or exists (
        select from pg_class c join pg_namespace n on n.oid = relnamespace
        where n.nspname = ${db.schema('psa')} and relkind = 'r' and relname !~ '_fp$'
          and has_table_privilege(r.oid, c.oid, 'update, truncate')))`);
  return found.length > 0;
}
