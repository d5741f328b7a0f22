import { type Database, type MemoryTransaction, type SqlTransaction, sql, type Transaction } from '@red/core';

// @red/security-views keeps grants and marts as data in `adm`. Their views are rendered here, so that a loader
// that never imports that package keeps them true when it changes a table.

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
  return db.slot('historisation/secured', () => ({}));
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
