import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';

/** Revokes the rights that PUBLIC and default privileges got on new objects. */
export async function makePrivate(
  tx: SqlTransaction,
  kind: 'table' | 'sequence' | 'function',
  objects: readonly Fragment[],
): Promise<void> {
  const catalog =
    kind === 'function'
      ? sql`select proacl, proowner from pg_proc where oid = to_regproc(name)`
      : sql`select relacl, relowner from pg_class where oid = to_regclass(name)`;
  const grantees = await tx.query<{ role: string }>(sql`
    select distinct acl.grantee::regrole as role
    from unnest(${objects.map(withLiterals)}::text[]) as name,
         lateral (${catalog} offset 0) as object (privileges, owner),
         aclexplode(privileges) as acl
    where acl.grantee not in (0, owner)`);
  const roles = ['public', ...grantees.map(({ role }) => role)].map(raw);
  await tx.script(sql`revoke all on ${raw(kind)} ${join(objects)} from ${join(roles)}`);
}
