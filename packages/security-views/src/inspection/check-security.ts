import { type Database, migrate, type SecuredShape, transact } from '@red/core';
import { grantables } from '../grants/grantables.js';
import {
  administrators,
  missingBarriers,
  rolesNotAdmitted,
  technicalAccess,
} from '../storage/postgres/privilege-findings.js';
import { securityFormat } from '../storage/postgres/security-format.js';
import { storeOf } from '../storage/store-of.js';
import { hasLapsed } from './explain-access.js';

export interface Finding {
  readonly code: 'TECHNICAL_ACCESS' | 'NOT_A_BARRIER' | 'GRANT_LAPSED' | 'ROLE_NOT_ADMITTED';
  readonly role: string | undefined;
  /** A schema or a view. */
  readonly object: string;
  readonly message: string;
}

export interface SecurityReport {
  readonly ok: boolean;
  readonly findings: Finding[];
  /** The roles that no grant can bind: superusers, the owner and its members. */
  readonly administrators: string[];
}

/** Finds every role that can reach a technical layer, and whatever keeps grants from working as they say. */
export async function checkSecurity(db: Database): Promise<SecurityReport> {
  await migrate(db, securityFormat);
  return transact(
    db,
    async (tx) => {
      const shapes = await grantables(tx);
      const entitlements = await storeOf(tx).entitlements();
      const findings = entitlements
        .filter((entitlement) => hasLapsed(shapes.get(entitlement.relation) as SecuredShape, entitlement))
        .map(
          ({ grant, role, relation }): Finding => ({
            code: 'GRANT_LAPSED',
            role,
            object: relation,
            message: `Grant ${grant} filters on a column that is no longer in rowsBy, so it gives nothing. Revoke it.`,
          }),
        );
      if (tx.kind === 'memory') return { ok: findings.length === 0, findings, administrators: [] };

      const unbound = await administrators(tx);
      const all = [
        ...(await technicalAccess(tx, unbound)),
        ...(await missingBarriers(tx)),
        ...(await rolesNotAdmitted(tx, entitlements)),
        ...findings,
      ];
      return { ok: all.length === 0, findings: all, administrators: unbound };
    },
    { snapshot: true },
  );
}
