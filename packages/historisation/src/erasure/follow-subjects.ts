import type { Transaction } from '@red/core';
import type { StoredTable } from '../definition/stored-table.js';
import { storageOf } from '../storage/storage-of.js';

/**
 * By table, the keys that have ever referred to these subjects, directly or through others, and the subjects
 * themselves. `tables` starts with theirs. Its other rows, and those of tables that `follows` refuses, are others'.
 * `onward` picks, of the keys that refer to a step's, those to go on from. It must give each only once.
 */
export async function followSubjects(
  tx: Transaction,
  tables: readonly StoredTable[],
  subjects: readonly number[],
  follows: (table: string) => boolean,
  onward?: (table: StoredTable, keys: readonly number[]) => Promise<number[]>,
): Promise<Map<string, Set<number>>> {
  const [root, ...children] = tables as [StoredTable, ...StoredTable[]];
  const found = new Map([[root.name, new Set(subjects)]]);
  const steps = [{ parent: root.name, keys: subjects }];
  for (const { parent, keys } of steps) {
    for (const child of children.filter(({ name }) => follows(name))) {
      for (const { name } of child.references.filter(({ table }) => table === parent)) {
        const known = found.get(child.name) ?? new Set();
        const referring = await storageOf(tx).table(child).disposal.referring(name, keys);
        const fresh = referring.filter((bsk) => known.size < known.add(bsk).size);
        found.set(child.name, known);
        const next = onward ? await onward(child, referring) : fresh;
        if (next.length > 0) steps.push({ parent: child.name, keys: next });
      }
    }
  }
  return found;
}
