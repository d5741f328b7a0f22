import { type Fragment, type SqlDatabase, sql } from '@red/core';

// A grant names its role, and also holds that role's OID, so that it does not pass to a later role of the same name.
// A restored dump has new OIDs. Its grants then go by name until they are bound again.

/** Differs after a restore. The OID of the grants' table alone might not: every new cluster counts from the same start. */
export const thisCopy: Fragment = sql`
  ((g.tableoid::bigint # (select system_identifier from pg_control_system())) & 4294967295)::oid`;

/** The ids of the standing grants whose role was dropped or renamed. */
export function orphanedGrants(db: SqlDatabase): Fragment {
  return sql`
    select g.id from ${db.name('adm', 'access_grant')} g
    where g.revoked_at is null and case when g.role_oid is distinct from to_regrole(quote_ident(g.role))::oid
                                        then g.bound_in = ${thisCopy} end`;
}
