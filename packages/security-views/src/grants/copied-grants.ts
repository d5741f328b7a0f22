import type { SqlTransaction } from '@red/core';
import { bindCopiedGrants, securityIsInstalled, securityStoreOf } from '@red/historisation/internal';
import { admitRole } from './admit-role.js';

/** The active grants whose role was dropped or renamed. Ask the source of a copy: the target cannot tell. */
export async function lapsedGrants(tx: SqlTransaction): Promise<number[]> {
  return (await securityIsInstalled(tx)) ? [...(await securityStoreOf(tx).orphanedGrants())] : [];
}

/**
 * Gives the grants of a copied warehouse to this server's roles with the same names, except the `lapsed` ones. Returns
 * the names for which there is no role.
 */
export async function adoptGrants(tx: SqlTransaction, lapsed: readonly number[]): Promise<string[]> {
  if (!(await securityIsInstalled(tx))) return [];
  await bindCopiedGrants(tx, lapsed);
  const store = securityStoreOf(tx);
  const grants = (await store.grants({ active: true })).filter(({ id }) => !lapsed.includes(id));
  const entitlements = (await store.entitlements()).filter(({ grant }) => !lapsed.includes(grant));
  const missing: string[] = [];
  for (const role of new Set(grants.map((grant) => grant.role))) {
    const relations = new Set(entitlements.flatMap((each) => (each.role === role ? each.relation : [])));
    if (!(await admitRole(tx, role, [...relations]))) missing.push(role);
  }
  return missing;
}
