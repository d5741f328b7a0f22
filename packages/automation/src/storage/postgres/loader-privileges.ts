import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';

/** The tables of `adm` that a loader writes, besides the key maps. It cannot write definitions, grants or codes. */
const writtenByLoads = [
  'run',
  'run_group',
  'run_dependency',
  'run_log',
  'dataset',
  'dataset_table',
  'code_unmatched',
  'fusion',
  'key_lock',
  'run_id_seq',
  'run_group_id_seq',
  'last_token',
  'table_policy',
  'erased_key',
  'restricted_key',
  'job',
  'job_log',
  'landed_file',
];

/** The functions by which a loader does what Postgres allows only a table's owner. */
const runAsOwner = ['renew_statistics', 'index_table', 'index_key_map', 'mark_lock'];

/** A query for each privilege that a loader needs, with the current ACL of its object as `entries`. */
function needed(db: SqlDatabase): Fragment {
  const layers = (['tsa', 'psa', 'psb', 'apb', 'adm'] as const).map(db.schema);
  const adm = db.schema('adm');
  return sql`
    with layer as (select * from pg_namespace where nspname = any(${layers}::name[]))
    select 'schema' as kind, quote_ident(nspname) as object, 'USAGE' as privilege, '' as columns, nspacl as entries
    from layer
    union all
    select case when relkind = 'S' then 'sequence' else 'table' end, format('%I.%I', nspname, relname), privilege, '', relacl
    from layer join pg_class on relnamespace = layer.oid,
         lateral (select nspname <> ${adm} or relname = any(${writtenByLoads}::name[]) or relname ~ '^keys_') as is_ (written),
         unnest(case when relkind in ('r', 'p') and written then array['SELECT', 'INSERT', 'UPDATE', 'DELETE']
                     when relkind = 'S' and written then array['SELECT', 'UPDATE']
                     when relkind in ('r', 'p', 'v') then array['SELECT'] end) as privilege
    where (nspname, relname) <> (${adm}, 'mask_secret')
    union all
    -- Only single columns: a mart's SQL runs as the owner, so a loader must not change it.
    select 'table', attrelid::regclass::text, 'UPDATE', format(' (%I)', attname), attacl
    from pg_attribute
    where attrelid = format('%I.mart', ${adm}::text)::regclass and attname in ('refresh_run', 'basis')
       or attrelid = format('%I.key_domain', ${adm}::text)::regclass and attname in ('erasure', 'unfinished')
    union all
    select 'routine', p.oid::regprocedure::text, 'EXECUTE', '', proacl
    from layer join pg_proc p on pronamespace = layer.oid
    where (nspname = ${adm} or proname = 'await_workers') and prorettype <> 'trigger'::regtype
      and (not prosecdef or proname = any(${runAsOwner}::name[]))`;
}

/** Grants the loader privileges that the role lacks, or revokes those that it has. The owner is left alone. */
export function setLoaderPrivileges(
  db: SqlDatabase,
  role: string,
  verb: 'grant' | 'revoke',
): Promise<'changed' | 'unchanged' | 'no role'> {
  return db.transaction(async (tx) => {
    const [found] = await tx.query<{ oid: string; owns: string }>(sql`
      select r.oid, r.oid = nspowner as owns from pg_roles r, pg_namespace
      where rolname = ${role} and nspname = ${db.schema('adm')}`);
    if (!found) return 'no role';
    if (found.owns === 't') return 'unchanged';
    const statements = await tx.query<{ statement: string }>(sql`
      select format('%s %s on %s %s %s %I', ${verb}::text, privileges, kind, string_agg(object, ', ' order by object),
                    ${verb === 'grant' ? 'to' : 'from'}::text, ${role}::text) as statement
      from (
        select kind, object, string_agg(lower(privilege) || columns, ', ' order by privilege, columns) as privileges
        from (${needed(db)}) as needed
        where ${verb === 'revoke'}::boolean = exists (
          select from aclexplode(entries) where grantee = ${found.oid}::oid and privilege_type = privilege)
        group by kind, object
      ) as by_object
      group by kind, privileges order by 1`);
    if (statements.length === 0) return 'unchanged';
    for (const { statement } of statements) await tx.script(raw(statement));
    return 'changed';
  });
}
