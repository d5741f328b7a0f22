import { type Database, migrate, type RowOf, type Table } from '@red/core';
import { checkInput, signalOption } from '@red/core/internal';
import type { Shown } from '@red/historisation';
import {
  checkReader,
  checkSecuredReadOptions,
  type Reader,
  readOneKey,
  readSecuredMart,
  readSecuredTable,
  type SecuredReadOptions,
} from '@red/historisation/internal';
import { z } from 'zod';
import { securityFormat } from '../format/security-format.js';
import { withGrants } from '../grants/with-grants.js';
import { isMart, type Mart } from '../marts/define-mart.js';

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
 * The rows of a table or a mart as a reader sees them. It changes nothing on the connection, so it is safe on a pool.
 *
 * @example await readAs(db, 'north', customer, { on: '2026-03-01', where: { balance: { gt: 100 } } });
 */
export function readAs<T extends Table, const WithDomain extends boolean = false>(
  db: Database,
  reader: Reader,
  table: T,
  options?: ReadAsOptions<T, WithDomain>,
): Promise<Shown<SeenRow<T>, WithDomain>[]>;
export function readAs(
  db: Database,
  reader: Reader,
  mart: Mart,
  options?: MartReadOptions,
): Promise<Record<string, unknown>[]>;
export async function readAs(
  db: Database,
  reader: Reader,
  target: Table | Mart,
  options: ReadAsOptions = {},
): Promise<Record<string, unknown>[]> {
  const checkedReader = checkReader(reader);
  if (isMart(target)) {
    const { signal } = checkInput(z.object({ signal: signalOption }), options, 'The options of the read');
    return withGrants(db, { signal }, async (_, tx) =>
      tx.kind === 'memory' ? [] : readSecuredMart(tx, target.name, options, checkedReader),
    );
  }
  const checked = checkSecuredReadOptions(options);
  await migrate(db, securityFormat);
  return (
    (await readOneKey(db, target, checked, checkedReader)) ??
    withGrants(db, { signal: checked.signal }, (_, tx) =>
      readSecuredTable(tx, target, checked, checkedReader),
    )
  );
}
