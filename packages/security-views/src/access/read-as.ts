import { type Database, migrate, type RowOf, type Table } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import type { Shown } from '@red/historisation';
import {
  checkSecuredReadOptions,
  readOneKey,
  readSecuredMart,
  readSecuredTable,
  type SecuredReadOptions,
} from '@red/historisation/internal';
import { z } from 'zod';
import { securityFormat } from '../format/security-format.js';
import { withGrants } from '../grants/with-grants.js';
import { isMart, type Mart } from '../marts/define-mart.js';
import { restrictedKeys } from '../privacy/restriction.js';
import { type Reader, rolesOf, withInheritedRoles } from './reader-roles.js';
import { visibleRow } from './visible-row.js';

/** A row as `readAs` gives it. A hidden value is null. */
export type SeenRow<T extends Table> = { [Name in keyof RowOf<T>]: RowOf<T>[Name] | null };

/** The options of `readAs` on a table: those of `read`, except `fused`. */
export type ReadAsOptions<T extends Table = Table, WithDomain extends boolean = boolean> = SecuredReadOptions<
  T,
  WithDomain
>;
/** The options of `readAs` on a mart. */
export type MartReadOptions = Pick<SecuredReadOptions, 'where' | 'orderBy' | 'limit' | 'signal'>;

/**
 * The rows of a table or a mart as a role sees them. It changes nothing on the connection, so it is safe on a pool.
 *
 * @example await readAs(db, 'north', customer, { on: '2026-03-01', where: { balance: { gt: 100 } } });
 */
export function readAs<T extends Table, const WithDomain extends boolean = false>(
  db: Database,
  role: Reader,
  table: T,
  options?: ReadAsOptions<T, WithDomain>,
): Promise<Shown<SeenRow<T>, WithDomain>[]>;
export function readAs(
  db: Database,
  role: Reader,
  mart: Mart,
  options?: MartReadOptions,
): Promise<Record<string, unknown>[]>;
export async function readAs(
  db: Database,
  role: Reader,
  target: Table | Mart,
  options: ReadAsOptions = {},
): Promise<Record<string, unknown>[]> {
  const given = rolesOf(role);
  if (isMart(target)) {
    const { signal } = checkInput(z.object({ signal: signalOption }), options, 'The options of the read');
    return withGrants(db, { signal }, async (_, tx) =>
      tx.kind === 'memory'
        ? []
        : readSecuredMart(tx, target.name, options, await withInheritedRoles(tx, given)),
    );
  }
  const checked = checkSecuredReadOptions(options);
  await migrate(db, securityFormat);
  return (await readOneKey(db, target, checked, given)) ?? readInTransaction(db, given, target, checked);
}

function readInTransaction(
  db: Database,
  given: string[],
  table: Table,
  options: ReadAsOptions,
): Promise<Record<string, unknown>[]> {
  return withGrants(db, { signal: options.signal }, async (store, tx) => {
    const roles = await withInheritedRoles(tx, given);
    return readSecuredTable(tx, table, options, roles, async (shape) => {
      const held = (await store.entitlements(shape.relation)).filter(({ role }) => roles.includes(role));
      const restricted = new Set(await restrictedKeys(tx, table.name));
      const secret = await store.secret();
      return (bsk, values, filterValues) =>
        visibleRow(shape, held, { values, filterValues, restricted: restricted.has(bsk) }, secret);
    });
  });
}
