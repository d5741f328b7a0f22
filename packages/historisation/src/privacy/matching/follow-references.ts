import type { Transaction } from '@red/core';
import { groupBy } from '../../model/batches.js';
import type { TableKey } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';

interface FollowOptions {
  /** Further keys to start from: those that the subjects owned, and that no longer refer to them. */
  readonly known?: readonly TableKey[];
  /** Chooses the keys that are followed further; by default, the new ones. It must choose none in the end. */
  readonly onward?: (table: StoredTable, keys: readonly number[]) => Promise<number[]>;
}

/**
 * By table, these subjects and all keys that have ever referred to them, directly or through others. `tables` starts
 * with the subjects' table. That table's other rows are other people, as are the rows of tables that `follows`
 * refuses.
 */
export async function followReferences(
  tx: Transaction,
  tables: readonly StoredTable[],
  subjects: readonly number[],
  follows: (table: string) => boolean,
  { known = [], onward }: FollowOptions = {},
): Promise<Map<string, Set<number>>> {
  const [root, ...children] = tables as [StoredTable, ...StoredTable[]];
  const steps: [parent: string, keys: readonly number[]][] = [[root.name, subjects]];
  for (const [table, keys] of groupBy(known, ({ table }) => table))
    steps.push([table, keys.map(({ bsk }) => bsk)]);
  const found = new Map(steps.map(([table, keys]) => [table, new Set(keys)]));
  for (const [parent, keys] of steps) {
    for (const child of children.filter(({ name }) => follows(name))) {
      for (const { name } of child.references.filter(({ table }) => table === parent)) {
        const seen = found.get(child.name) ?? new Set();
        const referring = await storageOf(tx).table(child).links.referring(name, keys);
        const fresh = referring.filter((bsk) => seen.size < seen.add(bsk).size);
        found.set(child.name, seen);
        const next = onward ? await onward(child, referring) : fresh;
        if (next.length > 0) steps.push([child.name, next]);
      }
    }
  }
  return found;
}
