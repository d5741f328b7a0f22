import { type SqlTransaction, sql } from '@red/core';
import { orphanedGrants, securityIsInstalled, thisCopy } from '@red/historisation/internal';
import { admitRole } from './secured-objects.js';

/** The standing grants whose role was dropped or renamed. Only the server on which that happened can tell. */
export async function lapsedGrants(tx: SqlTransaction): Promise<number[]> {
  if (!(await securityIsInstalled(tx))) return [];
  return (await tx.query(orphanedGrants(tx.db))).map(({ id }) => Number(id));
}

/**
 * Gives the grants of a copied warehouse to this server's roles of the same names, but for those that had lapsed.
 * It returns the names that no role has.
 */
export async function adoptGrants(tx: SqlTransaction, lapsed: readonly number[]): Promise<string[]> {
  if (!(await securityIsInstalled(tx))) return [];
  const grants = tx.db.name('adm', 'access_grant');
  await tx.query(
    sql`update ${grants} g set role_oid = 0, bound_in = ${thisCopy} where id = any(${lapsed}::int[])`,
  );
  const holders = await tx.query<{ role: string; relations: string; found: string }>(sql`
    select g.role, to_json(array_remove(array_agg(distinct relation), null)) as relations,
           g.role in (select rolname from pg_roles) as found
    from ${grants} g left join ${tx.db.name('adm', 'entitlement')} on grant_id = g.id
    where revoked_at is null and g.id <> all(${lapsed}::int[])
    group by g.role`);
  for (const { role, relations } of holders) await admitRole(tx, role, JSON.parse(relations));
  return holders.filter(({ found }) => found === 'f').map(({ role }) => role);
}
