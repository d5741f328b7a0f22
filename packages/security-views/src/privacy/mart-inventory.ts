import type { Transaction } from '@red/core';
import { lacksSubject, type StoredMart, storageOf, storedMarts } from '@red/historisation/internal';
import { withUpstream } from '../marts/find-marts.js';

/** The personal data in one mart, as `martInventory` lists it. */
export interface MartInventoryEntry {
  readonly name: string;
  readonly materialised: boolean;
  /** The columns that are declared personal. All columns, if the mart may hold personal data in an unknown column. */
  readonly personal: string[];
  readonly subject: StoredMart['subject'];
  /** The tables that it reads or may read, also through other marts. */
  readonly tables: string[];
}

/** Every mart with the personal data that it holds. */
export async function martInventory(tx: Transaction): Promise<MartInventoryEntry[]> {
  const marts = tx.kind === 'memory' ? [] : await storedMarts(tx);
  const all = marts.length > 0 ? (await storageOf(tx).catalog.definitions()).map(({ name }) => name) : [];
  return marts.map((mart) => {
    const { name, materialised, columns, subject, impersonal, reads } = mart;
    const declared = columns.filter(({ personal }) => personal);
    const mayHoldAny =
      lacksSubject(mart) || (reads.opaque && reads.personal && !impersonal && declared.length === 0);
    const tables = withUpstream(marts, mart).flatMap((each) => (each.reads.opaque ? all : each.reads.tables));
    return {
      name,
      materialised,
      personal: (mayHoldAny ? columns : declared).map((column) => column.name),
      subject,
      tables: [...new Set(tables)].sort(),
    };
  });
}
