import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';

// A grant names its role, and also holds that role's OID, so that it does not pass to a later role of the same name.
// A restored dump has new OIDs. The table's own tells that, and its grants then go by name until they are bound again.

/** The ids of the standing grants whose role was dropped or renamed. */
export function orphanedGrants(db: SqlDatabase): Fragment {
  return sql`
    select g.id from ${db.name('adm', 'access_grant')} g
    where g.revoked_at is null and g.bound_in = g.tableoid
      and g.role_oid is distinct from to_regrole(quote_ident(g.role))::oid`;
}

/** Binds the standing grants of this name to the role that has it now, unless they belong to another. */
export async function bindGrants(tx: SqlTransaction, role: string): Promise<void> {
  await tx.query(sql`
    update ${tx.db.name('adm', 'access_grant')} g set role_oid = r.oid, bound_in = g.tableoid
    from pg_roles r
    where g.role = ${role} and r.rolname = g.role and g.revoked_at is null and g.bound_in is distinct from g.tableoid`);
}
