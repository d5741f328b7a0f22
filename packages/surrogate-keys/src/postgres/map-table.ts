import { createHash } from 'node:crypto';
import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { BinaryRows, withLiterals } from '@red/core/internal';
import type { DomainDefinition } from '../model/domain-definition.js';
import { invalidKey } from '../model/natural-key.js';

export interface DomainObjects {
  /** The map's name within `adm`. Its indexes and sequence are named after it. */
  readonly mapName: string;
  readonly map: Fragment;
  readonly sequence: Fragment;
  /** Quoted and qualified, for a `regclass` parameter. */
  readonly mapClass: string;
  readonly sequenceClass: string;
}

/** A domain's name need not fit an identifier, so its objects carry a readable part of it and a digest. */
export function domainObjects(db: SqlDatabase, domain: string): DomainObjects {
  return db.slot(`surrogate-keys/objects of ${domain}`, () => nameObjects(db, domain), { shared: true });
}

function nameObjects(db: SqlDatabase, domain: string): DomainObjects {
  const readable = domain.toLowerCase().replace(/[^a-z0-9]+/g, '_');
  const digest = createHash('sha256').update(domain).digest('hex');
  const mapName = `keys_${readable.slice(0, 28)}_${digest.slice(0, 24)}`;
  const map = db.name('adm', mapName);
  const sequence = db.name('adm', `${mapName}_seq`);
  return { mapName, map, sequence, mapClass: withLiterals(map), sequenceClass: withLiterals(sequence) };
}

// At most 1,536 bytes of UTF-8; a btree entry holds 2,704.
const maxIndexedLength = 512;

/** What the `key` column holds. No encoded key starts with `\#`, so a digest cannot be taken for one. */
export function indexEntry(key: string): string {
  return key.length <= maxIndexedLength ? key : `\\#${createHash('sha256').update(key).digest('hex')}`;
}

/** The `key` column of each key, with a line break after it. */
export function entryLines(keys: readonly string[]): string {
  const entries = keys.map((key, position) => {
    // It would shift the lines, and so give the keys after it the UIDs of others.
    if (key.includes('\n'))
      throw invalidKey(position, 'holds a line break, so `encodeFields` did not make it');
    return indexEntry(key);
  });
  entries.push('');
  return entries.join('\n');
}

/** Queues the rows without waiting: a failure comes out at the transaction's next operation. */
export function copyRows(
  tx: SqlTransaction,
  domain: DomainDefinition,
  keys: readonly string[],
  uidAt: (index: number) => number,
  alias: boolean = false,
): void {
  if (keys.length === 0) return;
  // Postgres takes longer with the column for long keys, even if it is NULL.
  const hasLongKeys = keys.some((key) => key.length > maxIndexedLength);
  const rows = new BinaryRows(40 * keys.length);
  keys.forEach((key, index) => {
    const entry = indexEntry(key);
    rows.row(hasLongKeys ? 4 : 3);
    if (domain.bytes === 8) rows.bigint(uidAt(index));
    else rows.integer(uidAt(index));
    rows.boolean(alias).text(entry);
    if (entry !== key) rows.text(key);
    else if (hasLongKeys) rows.null();
  });
  const { map } = domainObjects(tx.db, domain.name);
  tx.copyIn(hasLongKeys ? sql`${map} (uid, alias, key, long_key)` : sql`${map} (uid, alias, key)`, rows);
}

/**
 * A subquery with one row of `(uid, natural_key)` for each UID, the key as `encodeFields` made it. It binds no
 * values, so it can stand in a view. Give it a name: `join ${relation} as keys on keys.uid = bsk`.
 */
export async function keyMapRelation(tx: SqlTransaction, domain: string): Promise<Fragment> {
  const { map } = domainObjects(tx.db, domain);
  return sql`(select uid, coalesce(long_key, key) as natural_key from ${map} where not alias)`;
}
