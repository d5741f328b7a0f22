import { type SqlTransaction, sql } from '@red/core';
import { thisCopy } from '@red/historisation/internal';

/** Binds the standing grants of this name to the role that has it now, unless they belong to another. */
export async function bindGrants(tx: SqlTransaction, role: string): Promise<void> {
  await tx.query(sql`
    update ${tx.db.name('adm', 'access_grant')} g set role_oid = r.oid, bound_in = ${thisCopy}
    from pg_roles r
    where g.role = ${role} and r.rolname = g.role and g.revoked_at is null and g.bound_in is distinct from ${thisCopy}`);
}
