import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';

// A grant stores its role's name and OID, so that it does not pass to a later role with the same name. A restored dump
// has new OIDs, so `bound_in` says in which copy of the database the OID is valid. In another copy, the name decides.

/** Identifies this copy of the grants table `g`. Its OID alone would not: every new cluster starts with the same OIDs. */
const thisCopy: Fragment = sql`
  ((g.tableoid::bigint # (select system_identifier from pg_control_system())) & 4294967295)::oid`;

/** Selects the ids of the active grants `g` whose role was dropped or renamed. */
export function orphanedGrantsQuery(db: SqlDatabase): Fragment {
  return sql`
    select g.id from ${db.name('adm', 'access_grant')} g
    where g.revoked_at is null and case when g.role_oid is distinct from to_regrole(quote_ident(g.role))::oid
                                        then g.bound_in = ${thisCopy} end`;
}

/** Selects the `name` of each database role whose privileges one of these roles has. */
export function inheritedRolesQuery(roles: Fragment): Fragment {
  return sql`
    select held.rolname::text as name from pg_roles reader, pg_roles held
    where reader.rolname = any(${roles}::name[]) and pg_has_role(reader.oid, held.oid, 'usage')`;
}

/** Binds the active grants for this name to the role that has it now, if there is one. Bound grants stay as they are. */
export async function bindGrants(tx: SqlTransaction, role: string): Promise<void> {
  await tx.query(sql`
    update ${tx.db.name('adm', 'access_grant')} g set role_oid = r.oid, bound_in = ${thisCopy}
    from pg_roles r
    where g.role = ${role} and r.rolname = g.role and g.revoked_at is null and g.bound_in is distinct from ${thisCopy}`);
}

/** Binds all grants of a copied warehouse. Those that were `orphaned` in the source get no role, and so stay orphaned. */
export async function bindCopiedGrants(tx: SqlTransaction, orphaned: readonly number[]): Promise<void> {
  const grants = tx.db.name('adm', 'access_grant');
  await tx.query(
    sql`update ${grants} g set role_oid = 0, bound_in = ${thisCopy} where id = any(${orphaned}::int[])`,
  );
  for (const { role } of await tx.query<{ role: string }>(sql`select distinct role from ${grants}`))
    await bindGrants(tx, role);
}
