import { type StoredMart, storedMarts, type Transaction } from '@red/core';
import { withUpstream } from './find-marts.js';

export interface MartInventoryEntry {
  readonly name: string;
  readonly materialised: boolean;
  readonly personal: string[];
  readonly subject: StoredMart['subject'];
  /** The tables that it reads, also through other marts. */
  readonly tables: string[];
}

function tablesRead(marts: readonly StoredMart[], mart: StoredMart): string[] {
  return [...new Set(withUpstream(marts, mart).flatMap(({ reads }) => reads.tables))].sort();
}

/** Every mart with the personal data that it declares. */
export async function martInventory(tx: Transaction): Promise<MartInventoryEntry[]> {
  const marts = tx.kind === 'memory' ? [] : await storedMarts(tx);
  return marts.map((mart) => ({
    name: mart.name,
    materialised: mart.materialised,
    personal: mart.columns.filter(({ personal }) => personal).map(({ name }) => name),
    subject: mart.subject,
    tables: tablesRead(marts, mart),
  }));
}
