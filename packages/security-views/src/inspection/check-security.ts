import { type Database, migrate, transact } from '@red/core';
import type { SecuredShape } from '@red/historisation/internal';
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
      const orphaned = await storeOf(tx).orphanedGrants();
      const findings = entitlements.flatMap((entitlement): Finding[] => {
        const { grant, role, relation } = entitlement;
        if (!orphaned.has(grant) && !hasLapsed(shapes.get(relation) as SecuredShape, entitlement)) return [];
        const cause = orphaned.has(grant)
          ? 'was given to a role that has been dropped or renamed'
          : 'filters on a column that is no longer in rowsBy';
        const message = `Grant ${grant} ${cause}, so it gives nothing. Revoke it.`;
        return [{ code: 'GRANT_LAPSED', role, object: relation, message }];
      });
      if (tx.kind === 'memory') return { ok: findings.length === 0, findings, administrators: [] };

      const unbound = await administrators(tx);
      const all = [
        ...(await technicalAccess(tx, unbound)),
        ...(await missingBarriers(tx)),
        ...(await rolesNotAdmitted(
          tx,
          entitlements.filter(({ grant }) => !orphaned.has(grant)),
        )),
        ...findings,
      ];
      return { ok: all.length === 0, findings: all, administrators: unbound };
    },
    { snapshot: true },
  );
}
