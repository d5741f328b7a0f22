import type { Database } from '@red/core';
import type { SecuredShape } from '@red/historisation/internal';
import { grantables } from '../grants/grantables.js';
import { withGrants } from '../grants/with-grants.js';
import { usesRemovedFilter } from './explain-access.js';
import {
  administrators,
  applications,
  type Finding,
  missingBarriers,
  rolesNotAdmitted,
  technicalAccess,
} from './privilege-findings.js';

/** The result of `checkSecurity`. It is `ok` if there is no finding. */
export interface SecurityReport {
  readonly ok: boolean;
  readonly findings: Finding[];
  /** The roles that grants cannot limit: superusers, the owner and its members. */
  readonly administrators: string[];
  /** The other roles that may act as any reader: those named as applications, and their members. */
  readonly applications: string[];
}

/** Finds the roles that can bypass the secured views, and the grants that do not work. */
export function checkSecurity(db: Database): Promise<SecurityReport> {
  return withGrants(db, { snapshot: true }, async (store, tx) => {
    const shapes = await grantables(tx);
    const entitlements = await store.entitlements();
    const orphaned = await store.orphanedGrants();
    const findings = entitlements.flatMap((entitlement): Finding[] => {
      const { grant, role, relation } = entitlement;
      if (!orphaned.has(grant) && !usesRemovedFilter(shapes.get(relation) as SecuredShape, entitlement))
        return [];
      const cause = orphaned.has(grant)
        ? 'was given to a role that has been dropped or renamed'
        : 'filters on a column that is no longer in rowsBy';
      const message = `Grant ${grant} ${cause}, so it gives nothing. Revoke it.`;
      return [{ code: 'GRANT_LAPSED', role, object: relation, message }];
    });
    if (tx.kind === 'memory')
      return { ok: findings.length === 0, findings, administrators: [], applications: [] };

    const exempt = await administrators(tx);
    const acting = await applications(tx, exempt);
    const withRole = entitlements.filter(({ grant }) => !orphaned.has(grant));
    const all = [
      ...(await technicalAccess(tx, [...exempt, ...acting])),
      ...(await missingBarriers(tx)),
      ...(await rolesNotAdmitted(tx, withRole)),
      ...findings,
    ];
    return { ok: all.length === 0, findings: all, administrators: exempt, applications: acting };
  });
}
