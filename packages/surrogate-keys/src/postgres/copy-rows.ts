import { type SqlTransaction, sql } from '@red/core';
import { BinaryRows } from '@red/core/internal';
import type { DomainDefinition } from '../model/domain-definition.js';
import { domainObjects } from './domain-objects.js';
import { indexEntry } from './index-entry.js';

interface MapRows {
  readonly keys: readonly string[];
  uidAt(index: number): number;
  readonly alias?: boolean;
}

/** Queues the rows without waiting: a failure comes out at the transaction's next operation. */
export function copyRows(
  tx: SqlTransaction,
  domain: DomainDefinition,
  { keys, uidAt, alias = false }: MapRows,
): void {
  if (keys.length === 0) return;
  const rows = new BinaryRows(48 * keys.length);
  keys.forEach((key, index) => {
    const entry = indexEntry(key);
    rows.row(4)[domain.bytes === 8 ? 'bigint' : 'integer'](uidAt(index)).boolean(alias).text(entry);
    if (entry === key) rows.null();
    else rows.text(key);
  });
  tx.copyIn(sql`${domainObjects(tx.db, domain.name).map} (uid, alias, key, long_key)`, rows);
}
