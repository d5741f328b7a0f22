import { type Fragment, type SqlTransaction, sql } from '@red/core';

/**
 * A query's rows as records, with the columns' names as properties and `undefined` for NULL. Values are converted as in
 * JSON, so cast a time to `text` to get its stored form. Not for shards, where Citus would drop the query's order.
 */
export async function queryRecords<Item>(tx: SqlTransaction, query: Fragment): Promise<Item[]> {
  const rows = await tx.query(sql`with found as (${query}) select to_json(found) as record from found`);
  return rows.map(({ record }) => withoutNulls(JSON.parse(record as string)));
}

/** Sets the properties that JSON gave as `null` to `undefined`, in place. */
export function withoutNulls<Item>(item: Item): Item {
  for (const name in item) item[name] ??= undefined as never;
  return item;
}
