import { type SqlTransaction, sql } from '@red/core';

/** False until @red/security-views is first used. Before that, the tables of grants and marts do not exist. */
export async function securityIsInstalled(tx: SqlTransaction): Promise<boolean> {
  const found = await tx.query(
    sql`select 1 from ${tx.db.name('adm', 'red_migration')} where component = 'security'`,
  );
  return found.length > 0;
}

/** The tables and marts that have secured views, such as `psv.customer` and `apv.revenue`. */
export async function securedRelations(tx: SqlTransaction): Promise<Set<string>> {
  if (!(await securityIsInstalled(tx))) return new Set();
  const rows = await tx.query<{ relation: string }>(
    sql`select relation from ${tx.db.name('adm', 'secured_relation')}`,
  );
  return new Set(rows.map(({ relation }) => relation));
}
