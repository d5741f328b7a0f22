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

/** For each relation, the ids of the filters for which a grant has named an attribute. Those have an index. */
export type IndexedFilters = (relation: string) => readonly string[];

export async function indexedFilters(tx: SqlTransaction): Promise<IndexedFilters> {
  const rows = await tx.query<{ relation: string; ids: string }>(
    sql`select relation, to_json(indexed_filters) as ids from ${tx.db.name('adm', 'secured_relation')}`,
  );
  const lists = new Map(rows.map(({ relation, ids }) => [relation, ids]));
  return (relation) => JSON.parse(lists.get(relation) ?? '[]');
}
