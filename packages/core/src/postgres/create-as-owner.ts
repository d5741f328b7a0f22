import { allowLateAwait } from '../allow-late-await.js';
import { type Layer, layers, type SqlTransaction } from '../database/database.js';
import { type Fragment, join, raw, sql } from '../sql/fragment.js';

/** As in `pg_class.relkind`, with `F` for a function. */
const objectKinds = { tables: ['r', 'p', 'S'], views: ['v'], all: ['r', 'p', 'S', 'v', 'F'] } as const;
type ObjectKind = keyof typeof objectKinds;

/** From Postgres 16 on, not every member of a role may `SET ROLE` to it. */
const setRolePrivilege = raw(
  `case when current_setting('server_version_num')::integer >= 160000 then 'set' else 'member' end`,
);

/**
 * Runs `work` so that the objects which it creates belong to the warehouse's owner, also if an administrator is
 * connected. It revokes what default privileges grant to others, since `pg_stats` shows a table's values to anyone
 * with a privilege on it.
 */
export async function createAsOwner(
  tx: SqlTransaction,
  kind: ObjectKind,
  work: () => Promise<void>,
): Promise<void> {
  tx.limitLockWaits();
  // The statements of `work` run after these, so it need not wait for the answers.
  const answers = Promise.all([
    tx.query<{ role: string; owner: string; switched: string | null }>(sql`
      select current_setting('role') as role, nspowner::regrole as owner,
             case when pg_has_role(nspowner, ${setRolePrivilege}) then set_config('role', pg_get_userbyid(nspowner), true)
             end as switched
      from pg_namespace
      where nspname = ${tx.db.schema('adm')} and pg_get_userbyid(nspowner) <> current_user
        and pg_has_role(nspowner, 'member')`),
    tx.query<{ objects: string }>(sql`
      select ${oidsIn(kind === 'all' ? ['pg_class', 'pg_proc'] : ['pg_class'], layers.map(tx.db.schema))} as objects
      where ${kind === 'all'} or exists (select from pg_default_acl)`),
  ]);
  allowLateAwait(answers);
  await work();
  const [[member], [before]] = await answers;
  if (before) await revokeFromOthers(tx, kind, before.objects);
  if (member?.switched) await tx.query(sql`select set_config('role', ${member.role}, true)`);
  else if (member) await shareWithOwner(tx, member.owner);
}

/** A member of the owner's role with `SET FALSE` cannot act as the owner or transfer objects. It grants all instead. */
async function shareWithOwner(tx: SqlTransaction, owner: string): Promise<void> {
  const schemas = await installedSchemas(tx);
  const objects = await tx.query<{ name: string }>(sql`
    select name from (
      select name, owner, entries from ${ownObjects(tx, 'all', schemas)}
      union all
      select 'schema ' || oid::regnamespace, nspowner, nspacl from pg_namespace where nspname = any(${schemas}::name[])
    ) object
    where pg_get_userbyid(owner) = current_user
      and not exists (select from aclexplode(entries) where grantee = ${owner}::regrole)`);
  const grants = objects.map(({ name }) => raw(`grant all on ${name} to ${owner} with grant option`));
  if (grants.length > 0) await tx.script(join(grants, ';\n'));
}

async function revokeFromOthers(tx: SqlTransaction, kind: ObjectKind, oldOids: string): Promise<void> {
  const revocations = await tx.query<{ statement: string }>(sql`
    select distinct format('revoke all on %s from %s', name,
                           case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end) as statement
    from ${ownObjects(tx, kind)}, aclexplode(entries) acl
    where oid <> all(${oldOids}::oid[]) and acl.grantee <> owner`);
  const statements = revocations.map(({ statement }) => raw(statement));
  if (statements.length > 0) await tx.script(join(statements, ';\n'));
}

/** The schemas that RED has created. Another schema with the name of a layer belongs to somebody else. */
export async function installedSchemas(tx: SqlTransaction): Promise<string[]> {
  const installed = await tx.query<{ name: Layer }>(sql`select name from ${tx.db.name('adm', 'layer')}`);
  return ['adm' as const, ...installed.map(({ name }) => name)].map(tx.db.schema);
}

type Catalogue = 'pg_class' | 'pg_proc';

/** An array of the OIDs of the objects in these schemas. It uses `pg_depend`, which has an index for that. */
function oidsIn(catalogues: readonly Catalogue[], schemas: readonly string[]): Fragment {
  return sql`
    array(
      select objid from pg_depend
      where classid = any(${catalogues}::regclass[]) and refclassid = 'pg_namespace'::regclass
        and refobjid = any(array(select oid from pg_namespace where nspname = any(${schemas}::name[]))))`;
}

/** A condition that a catalogue row's object is in these schemas. */
export function inSchemas(catalogue: Catalogue, schemas: readonly string[]): Fragment {
  return sql`oid = any(${oidsIn([catalogue], schemas)})`;
}

function ownObjects(
  { db }: SqlTransaction,
  kind: ObjectKind,
  schemas: readonly string[] = layers.map(db.schema),
): Fragment {
  return sql`(
    select * from (
      select oid, relkind, oid::regclass::text, relowner, relacl from pg_class where ${inSchemas('pg_class', schemas)}
      union all
      -- Everyone may execute a function unless that is revoked.
      select oid, 'F', 'routine ' || oid::regprocedure, proowner, coalesce(proacl, acldefault('f', proowner))
      from pg_proc where ${inSchemas('pg_proc', schemas)}
    ) object (oid, kind, name, owner, entries)
    where kind = any(${objectKinds[kind]}::"char"[])
  ) own`;
}
