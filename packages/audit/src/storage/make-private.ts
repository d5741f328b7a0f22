import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';

const catalogs = {
  table: sql`select relacl, relowner from pg_class where oid = to_regclass(name)`,
  sequence: sql`select relacl, relowner from pg_class where oid = to_regclass(name)`,
  function: sql`select proacl, proowner from pg_proc where oid = to_regproc(name)`,
};

/** Takes back what PUBLIC and the database's default privileges were given on new objects. */
export async function makePrivate(
  tx: SqlTransaction,
  kind: keyof typeof catalogs,
  objects: readonly Fragment[],
): Promise<void> {
  const grantees = await tx.query<{ role: string }>(sql`
    select distinct acl.grantee::regrole as role
    from unnest(${objects.map(withLiterals)}::text[]) as name,
         lateral (${catalogs[kind]} offset 0) as object (privileges, owner),
         aclexplode(privileges) as acl
    where acl.grantee not in (0, owner)`);
  const roles = ['public', ...grantees.map(({ role }) => role)].map(raw);
  await tx.script(sql`revoke all on ${raw(kind)} ${join(objects)} from ${join(roles)}`);
}
