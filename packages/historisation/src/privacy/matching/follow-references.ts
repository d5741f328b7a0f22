import type { Transaction } from '@red/core';
import { groupBy } from '../../model/batches.js';
import type { TableKey } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';

export interface FollowOptions {
  /** Keys that are the subjects' although they no longer refer to them. */
  readonly known?: readonly TableKey[];
  /** Picks, of the keys that refer to a step's, those to go on from. It must give none in the end. */
  readonly onward?: (table: StoredTable, keys: readonly number[]) => Promise<number[]>;
}

/**
 * By table, the keys that have ever referred to these subjects, directly or through others, and the subjects
 * themselves. `tables` starts with theirs. Its other rows, and those of tables that `follows` refuses, are others'.
 */
export async function followSubjects(
  tx: Transaction,
  tables: readonly StoredTable[],
  subjects: readonly number[],
  follows: (table: string) => boolean,
  { known: cutOff = [], onward }: FollowOptions = {},
): Promise<Map<string, Set<number>>> {
  const [root, ...children] = tables as [StoredTable, ...StoredTable[]];
  const found = new Map([[root.name, new Set(subjects)]]);
  const steps = [{ parent: root.name, keys: subjects }];
  for (const [parent, keys] of groupBy(cutOff, ({ table }) => table)) {
    found.set(parent, new Set(keys.map(({ bsk }) => bsk)));
    steps.push({ parent, keys: keys.map(({ bsk }) => bsk) });
  }
  for (const { parent, keys } of steps) {
    for (const child of children.filter(({ name }) => follows(name))) {
      for (const { name } of child.references.filter(({ table }) => table === parent)) {
        const known = found.get(child.name) ?? new Set();
        const referring = await storageOf(tx).table(child).links.referring(name, keys);
        const fresh = referring.filter((bsk) => known.size < known.add(bsk).size);
        found.set(child.name, known);
        const next = onward ? await onward(child, referring) : fresh;
        if (next.length > 0) steps.push({ parent: child.name, keys: next });
      }
    }
  }
  return found;
}
