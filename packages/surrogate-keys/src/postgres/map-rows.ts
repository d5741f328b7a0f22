import { createHash } from 'node:crypto';
import { encodeField, type Fragment, nullField, type SqlTransaction, sql } from '@red/core';
import type { Mapping } from '../key-map.js';
import { type DomainObjects, domainObjects } from './domain-objects.js';

// At most 1,536 bytes of UTF-8; a btree entry holds 2,704.
const longestIndexedKey = 512;

/** What the `key` column holds. No encoded key starts with `\#`, so a digest cannot be taken for one. */
export function indexEntry(key: string): string {
  return key.length <= longestIndexedKey ? key : `\\#${createHash('sha256').update(key).digest('hex')}`;
}

function copyLine(key: string, uid: number): string {
  const longKey = key.length <= longestIndexedKey ? nullField : encodeField(key);
  return `${uid}\t${encodeField(indexEntry(key))}\t${longKey}\n`;
}

/** Queues the rows without waiting: a failure comes out at the transaction's next operation. */
export function writeKeys(
  tx: SqlTransaction,
  { map }: DomainObjects,
  keys: readonly string[],
  uidAt: (index: number) => number,
): void {
  if (keys.length === 0) return;
  let lines = '';
  for (const [index, key] of keys.entries()) lines += copyLine(key, uidAt(index));
  void tx.copyIn(sql`${map} (uid, key, long_key)`, lines);
}

export function writeAlias(tx: SqlTransaction, { map }: DomainObjects, [key, uid]: Mapping): Promise<void> {
  return tx.copyIn(sql`${map} (alias, uid, key, long_key)`, `t\t${copyLine(key, uid)}`);
}

/**
 * A subquery with one row of `(uid, natural_key)` for each UID, the key as `encodeFields` made it. It binds no
 * values, so it can stand in a view. Give it a name: `join ${relation} as keys on keys.uid = bsk`.
 */
export async function keyMapRelation(tx: SqlTransaction, domain: string): Promise<Fragment> {
  const { map } = domainObjects(tx.db, domain);
  return sql`(select uid, coalesce(long_key, key) as natural_key from ${map} where not alias)`;
}
