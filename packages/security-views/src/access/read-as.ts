import { type Database, migrate, type RowOf, type Table } from '@red/core';
import type { FactsOf, SeenValue } from '@red/core/internal';
import type { Page, PageOptions, Shown } from '@red/historisation';
import {
  checkMartReadOptions,
  checkReader,
  checkSecuredReadOptions,
  type ListOptions,
  type Reader,
  readSecuredMart,
  readSecuredTable,
} from '@red/historisation/internal';
import { securityFormat } from '../format/security-format.js';
import { withGrants } from '../grants/with-grants.js';
import { isMart, type Mart } from '../marts/define-mart.js';

/** A row as `readAs` gives it. The value of a protected column may be null, or masked. */
export type SeenRow<T extends Table> = {
  [Name in keyof RowOf<T>]: Name extends keyof FactsOf<T>['columns']
    ? string extends keyof FactsOf<T>['columns']
      ? RowOf<T>[Name] | null
      : SeenValue<FactsOf<T>['columns'][Name]>
    : RowOf<T>[Name] | null;
};

/** The options of `readAs` on a table: those of `read`, except `fused`. */
export type ReadAsOptions<
  T extends Table = Table,
  WithDomain extends boolean = boolean,
  Chosen extends keyof RowOf<T> & string = keyof RowOf<T> & string,
> = ListOptions<SeenRow<T>, WithDomain, Chosen>;
/** The options of `readAs` on a mart. */
export type MartReadOptions = Omit<ReadAsOptions, 'on' | 'knownAt' | 'domain' | 'withDomain'>;

/**
 * A page of the rows that a reader sees, their count, or both.
 *
 * @example const { rows, next } = await readAs(db, reader, customer, { search, page: { size: 50, after } });
 */
export function readAs<
  T extends Table,
  const WithDomain extends boolean = false,
  Chosen extends keyof RowOf<T> & string = never,
  const Counted extends boolean = false,
>(
  db: Database,
  reader: Reader,
  table: T,
  options: ReadAsOptions<T, WithDomain, Chosen> & PageOptions<Counted>,
): Promise<Page<Shown<SeenRow<T>, WithDomain, Chosen>, Counted>>;
export function readAs<const Counted extends boolean = false>(
  db: Database,
  reader: Reader,
  mart: Mart,
  options: MartReadOptions & PageOptions<Counted>,
): Promise<Page<Record<string, unknown>, Counted>>;
/**
 * The rows of a table or a mart as a reader sees them. It changes nothing on the connection, so it is safe on a pool.
 *
 * @example await readAs(db, 'north', customer, { on: '2026-03-01', where: { balance: { gt: 100 } } });
 */
export function readAs<
  T extends Table,
  const WithDomain extends boolean = false,
  Chosen extends keyof RowOf<T> & string = never,
>(
  db: Database,
  reader: Reader,
  table: T,
  options?: ReadAsOptions<T, WithDomain, Chosen>,
): Promise<Shown<SeenRow<T>, WithDomain, Chosen>[]>;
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
  options: object = {},
): Promise<unknown> {
  const checkedReader = checkReader(reader);
  if (isMart(target)) {
    const checked = checkMartReadOptions(options);
    return withGrants(db, { signal: checked.signal }, (_, tx) =>
      readSecuredMart(tx, target.name, checked, checkedReader),
    );
  }
  const checked = checkSecuredReadOptions(options);
  await migrate(db, securityFormat);
  return readSecuredTable(db, target, checked, checkedReader);
}
