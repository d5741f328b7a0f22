import type { Database, MemoryTransaction, SqlTransaction, Transaction } from '../database/database.js';
import { sql } from '../sql/fragment.js';
import type { ValueType } from '../values/codecs.js';

// @red/security-views keeps grants and marts as data in `adm`. Their views are rendered here, so that a loader
// that never imports that package keeps them true when it changes a table.

/** How a reader sees a protected value, from the most telling to the least. */
export type Sight = 'clear' | 'partial' | 'hash' | 'year';

/** The sights that keep a column's type, in the same order. */
export function sightsOf(type: ValueType): Sight[] {
  if (type === 'text') return ['clear', 'partial', 'hash'];
  return type === 'date' || type === 'timestamp' ? ['clear', 'year'] : ['clear'];
}

/** Grants hold on to the `id`, which outlasts a rename and never passes to another column. */
export interface RowFilter {
  readonly id: string;
  readonly name: string;
  readonly type: ValueType;
}

export interface SecuredColumn extends RowFilter {
  /** It reads as NULL unless a grant says otherwise. */
  readonly protected: boolean;
  readonly inKey: boolean;
}

/** What grants can speak of in a table or a mart. */
export interface SecuredShape {
  /** `psv.` or `apv.`, and its name. */
  readonly relation: string;
  readonly columns: readonly SecuredColumn[];
  readonly filters: readonly RowFilter[];
}

/** A filter for a `rowsBy` entry, if values of its type can be listed. */
export function rowFilter(id: string, name: string, type: ValueType): RowFilter[] {
  if (type === 'json' || type === 'geometry') return [];
  // The days listed for a date do not name instants, so their grants lapse when it is widened.
  return [{ id: type === 'timestamp' ? `${id}:instant` : id, name, type }];
}

export async function securityIsInstalled(tx: SqlTransaction): Promise<boolean> {
  const found = await tx.query(
    sql`select 1 from ${tx.db.name('adm', 'red_migration')} where component = 'security'`,
  );
  return found.length > 0;
}

export async function securedRelations(tx: SqlTransaction): Promise<Set<string>> {
  if (!(await securityIsInstalled(tx))) return new Set();
  const rows = await tx.query<{ relation: string }>(
    sql`select relation from ${tx.db.name('adm', 'secured_relation')}`,
  );
  return new Set(rows.map(({ relation }) => relation));
}

/** In memory, @red/security-views sets `forget` to do what `forgetSecured` does on Postgres. */
export function securedInMemory(db: Database): {
  forget?: (tx: MemoryTransaction, relation: string) => void;
} {
  return db.slot('core/secured', () => ({}));
}

/** Ends the grants on a relation that is dropped, so that none passes to a later one of its name. */
export async function forgetSecured(tx: Transaction, relation: string): Promise<void> {
  if (tx.kind === 'memory') return securedInMemory(tx.db).forget?.(tx, relation);
  if (!(await securityIsInstalled(tx))) return;
  await tx.script(sql`
    delete from ${tx.db.name('adm', 'secured_query')} where relation = ${relation};
    delete from ${tx.db.name('adm', 'secured_relation')} where relation = ${relation};
    update ${tx.db.name('adm', 'access_grant')} set revoked_at = clock_timestamp()
    where target = ${relation} and revoked_at is null`);
}
