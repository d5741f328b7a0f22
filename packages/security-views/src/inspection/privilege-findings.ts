import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { askWorkers, hasCitus, withLiterals } from '@red/core/internal';
import { actAsFunction } from '@red/historisation/internal';
import { viewsOf } from '../grants/admit-role.js';

/** A problem that `checkSecurity` found. Its message says how to fix it. */
export interface Finding {
  readonly code: 'TECHNICAL_ACCESS' | 'NOT_A_BARRIER' | 'GRANT_LAPSED' | 'ROLE_NOT_ADMITTED';
  readonly role: string | undefined;
  /** A schema or a view. */
  readonly object: string;
  readonly message: string;
}

const technicalLayers = ['tsa', 'psa', 'psb', 'apb', 'adm'] as const;
const builtInReaders = [
  'pg_read_all_data',
  'pg_write_all_data',
  'pg_read_server_files',
  'pg_execute_server_program',
];

export async function administrators(tx: SqlTransaction): Promise<string[]> {
  const rows = await tx.query<{ name: string }>(sql`
    select rolname as name from pg_roles r, pg_namespace n
    where nspname = ${tx.db.schema('adm')}
      and (pg_has_role(r.oid, nspowner, 'member')
           or exists (select from pg_roles s where s.rolsuper and pg_has_role(r.oid, s.oid, 'member')))
    order by 1`);
  return rows.map(({ name }) => name);
}

/** The roles that the owner has named as applications, and their members. */
export async function applications(tx: SqlTransaction, except: readonly string[]): Promise<string[]> {
  const rows = await tx.query<{ name: string }>(sql`
    select distinct rolname as name from pg_proc p, aclexplode(proacl) acl, pg_roles r
    where p.oid = ${withLiterals(actAsFunction(tx.db))}::regproc and rolname <> all(${except}::name[])
      and case when acl.grantee <> 0 then pg_has_role(r.oid, acl.grantee, 'member') end
    order by 1`);
  return rows.map(({ name }) => name);
}

type Access = { role: string; schema: string; ways: string };

/**
 * Selects the roles with a privilege in a technical layer. A privilege on a table counts even without one on its
 * schema, because `pg_stats` then shows the table's values.
 */
function accessQuery(db: SqlDatabase, exempt: readonly string[]): Fragment {
  return sql`
    with layer as (select * from pg_namespace where nspname = any(${technicalLayers.map(db.schema)}::name[])),
    way (schema, holder, way) as (
      select nspname, acl.grantee, format('%s on the schema', acl.privilege_type)
      from layer, aclexplode(nspacl) acl
      -- Batch clients need USAGE on adm to call its functions. That alone shows them no data.
      where not (nspname = ${db.schema('adm')} and acl.privilege_type = 'USAGE')
      union
      select nspname, acl.grantee, format('privileges on %I', relname)
      from layer join pg_class c on relnamespace = layer.oid,
           lateral (select relacl union all select attacl from pg_attribute where attrelid = c.oid) held (entries),
           aclexplode(entries) acl
      union
      select nspname, r.oid, 'built-in right' from layer, pg_roles r where rolname = any(${builtInReaders}::name[])
    )
    select role, schema, array_to_string((array_agg(way order by way))[:5], ', ') as ways
    from (select 'public' as role, schema, way from way where holder = 0
          union all
          select rolname, schema, way || case when holder <> r.oid then format(' through %s', holder::regrole) else '' end
          from way join pg_roles r on case when holder <> 0 then pg_has_role(r.oid, holder, 'member') end
          where rolname !~ '^pg_' and rolname <> all(${exempt}::name[])) reached
    group by 1, 2 order by 1, 2`;
}

export async function technicalAccess(tx: SqlTransaction, exempt: readonly string[]): Promise<Finding[]> {
  const query = accessQuery(tx.db, exempt);
  const here = await tx.query<Access>(query);
  // Each worker has privileges of its own. Citus copies and revokes the coordinator's there too, so report those once.
  const isNew = ({ role, schema }: Access): boolean =>
    !here.some((each) => each.role === role && each.schema === schema);
  const finding = ({ role, schema, ways }: Access, place: string): Finding => ({
    code: 'TECHNICAL_ACCESS',
    role,
    object: schema,
    message: `The role "${role}" reaches ${schema}${place}, where no grant applies. Revoke its ${ways}.`,
  });
  const asJson = sql`select coalesce(json_agg(access), '[]') from (${query}) access`;
  const findings = here.map((access) => finding(access, ''));
  for (const { worker, answer } of (await hasCitus(tx)) ? await askWorkers(tx, asJson) : [])
    for (const access of JSON.parse(answer).filter(isNew))
      findings.push(finding(access, ` on the worker ${worker}`));
  return findings;
}

export async function missingBarriers(tx: SqlTransaction): Promise<Finding[]> {
  const rows = await tx.query<{ view: string }>(sql`
    select c.oid::regclass as view from pg_class c join pg_namespace n on n.oid = relnamespace
    where nspname in (${tx.db.schema('psv')}, ${tx.db.schema('apv')}) and relkind = 'v'
      and not exists (select from pg_options_to_table(reloptions)
                      where case when option_name = 'security_barrier' then option_value::boolean end)
    order by relname`);
  return rows.map(({ view }) => ({
    code: 'NOT_A_BARRIER',
    role: undefined,
    object: view,
    message: `A reader's conditions can meet the hidden rows of ${view}. Set its security_barrier again.`,
  }));
}

export async function rolesNotAdmitted(
  tx: SqlTransaction,
  held: readonly { role: string; relation: string }[],
): Promise<Finding[]> {
  const views = held.flatMap(({ relation }) => viewsOf(tx.db, relation).views.slice(0, 1).map(withLiterals));
  const rows = await tx.query<{ role: string; view: string }>(sql`
    select distinct rolname as role, c.oid::regclass::text as view
    from unnest(${held.map(({ role }) => role)}::name[], ${views}::text[]) given (role, view)
    join pg_roles r on rolname = given.role
    join pg_class c on c.oid = to_regclass(given.view)
    where not (has_table_privilege(r.oid, c.oid, 'select') and has_schema_privilege(r.oid, relnamespace, 'usage'))
    order by 1, 2`);
  return rows.map(({ role, view }) => ({
    code: 'ROLE_NOT_ADMITTED',
    role,
    object: view,
    message: `The role "${role}" has a grant but may not query ${view}, as when it was created later. Repeat the grant.`,
  }));
}
