import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { domainObjects } from './domain-objects.js';

/**
 * A subquery with one row of `(uid, natural_key)` for each UID, the key as `encodeFields` made it. It binds no
 * values, so it can stand in a view. Give it a name: `join ${relation} as keys on keys.uid = bsk`.
 */
export async function keyMapRelation(tx: SqlTransaction, domain: string): Promise<Fragment> {
  const { map } = domainObjects(tx.db, domain);
  return sql`(select uid, coalesce(long_key, key) as natural_key from ${map} where not alias)`;
}
