import type { Transaction } from '@red/core';
import { groupBy } from '../../model/batches.js';
import { isSubject, ruleOf } from '../../model/privacy/ledger-entries.js';
import { tableAndDescendants } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { followSubjects } from '../matching/follow-references.js';

/**
 * By table, the keys that legal holds keep of the subjects among these lines, with those that refer to them. `tables`
 * starts with the subjects'. A held row may lie below an anonymised one, which only the ledger still ties to them.
 */
export async function heldBelow(
  tx: Transaction,
  tables: readonly StoredTable[],
  entries: readonly ErasedKey[],
): Promise<[table: string, keys: ReadonlySet<number>][]> {
  const held: [string, ReadonlySet<number>][] = [];
  for (const own of groupBy(entries.filter(isSubject), ({ erasure }) => erasure.id).values()) {
    const { erasure } = own[0] as ErasedKey;
    const holding = tables.filter(({ name }) => ruleOf(erasure, name).holdUntil);
    if (holding.length === 0) continue;
    const subjects = own.map(({ bsk }) => bsk);
    const follows = (name: string): boolean =>
      ruleOf(erasure, name).action !== 'detach' || !!ruleOf(erasure, name).holdUntil;
    const known = await storageOf(tx).ledger.dependantsOf(erasure.table, subjects);
    const linked = await followSubjects(tx, tables, subjects, follows, { known });
    for (const table of holding) {
      for (const { name } of table === tables[0] ? [table] : tableAndDescendants(table.name, tables.slice(1)))
        held.push([name, linked.get(name) ?? new Set()]);
    }
  }
  return held;
}
