import type { Fragment, SqlQueries } from '@red/core';

/** The result of a query that gives one row with one column. */
export async function queryText(db: SqlQueries, query: Fragment): Promise<string> {
  const [row = {}] = await db.query(query);
  return Object.values(row)[0] as string;
}

export async function queryJson<Value>(db: SqlQueries, query: Fragment): Promise<Value> {
  return JSON.parse(await queryText(db, query));
}
