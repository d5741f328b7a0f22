import { sql, type Transaction } from '@red/core';
import type { EntitlementRecord } from '../../store/security/security-store.js';
import { securityStoreOf } from '../../store/security/security-store-of.js';
import { inheritedRolesQuery } from '../../views/secured/role-binding.js';

/** The entitlements of these roles, and of the database roles whose privileges they inherit. */
export async function heldEntitlements(
  tx: Transaction,
  roles: readonly string[],
  relation?: string,
): Promise<EntitlementRecord[]> {
  const inherited =
    tx.kind === 'memory' ? [] : await tx.query<{ name: string }>(inheritedRolesQuery(sql`${roles}`));
  const held = new Set([...roles, ...inherited.map(({ name }) => name)]);
  return (await securityStoreOf(tx).entitlements(relation)).filter(({ role }) => held.has(role));
}
