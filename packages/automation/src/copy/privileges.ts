import { identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { withOwnObjects } from './own-objects.js';

/** A privilege of a role other than the owner. A `role` of null means PUBLIC. */
export interface Privilege {
  readonly role: string | null;
  readonly privilege: string;
  readonly kind: 'schema' | 'table' | 'sequence' | 'routine';
  readonly object: string;
  readonly grantable: 't' | 'f';
}

export function readPrivileges(tx: SqlTransaction, schemas: readonly string[]): Promise<Privilege[]> {
  // MAINTAIN came with Postgres 17, and gives no access to rows.
  return tx.query<Privilege>(sql`
    ${withOwnObjects(schemas)}
    select rolname as role, privilege_type || columns as privilege, kind, object, is_grantable as grantable
    from (
      select 'schema', nspname::text, '', nspowner, nspacl from pg_namespace where nspname = any(${schemas}::name[])
      union all
      select case relkind when 'S' then 'sequence' else 'table' end, label, '', relowner, relacl from relation
      union all
      select 'table', label, format(' (%I)', attname), relowner, attacl
      from relation r join pg_attribute on attrelid = r.oid and not attisdropped
      union all
      select 'routine', label, '', proowner, coalesce(proacl, acldefault('f', proowner)) from routine
    ) held (kind, object, columns, owner, entries)
    cross join aclexplode(entries)
    left join pg_roles on pg_roles.oid = grantee
    where grantee <> owner and privilege_type <> 'MAINTAIN'`);
}

/** Grants the privileges to the target's roles of the same names. Returns the roles that the target lacks. */
export async function givePrivileges(
  tx: SqlTransaction,
  privileges: readonly Privilege[],
): Promise<string[]> {
  const named = [...new Set(privileges.flatMap(({ role }) => role ?? []))];
  const missing = await tx.query<{ name: string }>(
    sql`select unnest(${named}::text[]) as name except select rolname from pg_roles`,
  );
  const names = missing.map(({ name }) => name);
  const statements = privileges
    .filter(({ role }) => role === null || !names.includes(role))
    .map(
      ({ role, privilege, kind, object, grantable }) => sql`
        grant ${raw(`${privilege} on ${kind} ${object}`)} to ${role === null ? raw('public') : identifier(role)}
        ${raw(grantable === 't' ? 'with grant option' : '')}`,
    );
  if (statements.length > 0) await tx.script(join(statements, ';'));
  return names;
}
