import type { RowLink } from '@red/audit/internal';
import type { Transaction } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { linksWithDropped, type StoredLink } from './stored-links.js';

/** A link on the way from a tracked table to a table of subjects. */
export interface ScopedLink extends RowLink {
  readonly stored: StoredLink;
  /** The name that references and the ledger have for its table. */
  readonly name: string;
}

/**
 * The links that lead to the table `root`, through tracked and historised tables in any order, nearest first. A link
 * that only detaches is the end of its way, since its rows are other people's.
 */
export function linksBelow(
  root: string,
  all: readonly StoredLink[],
  definitions: readonly StoredTable[],
): ScopedLink[] {
  const nameOf = (table: string): string =>
    all.find((link) => link.isSubject && link.table === table)?.subject ?? table;
  const found: ScopedLink[] = [];
  const distances = new Map([[root, 0]]);
  const reach = (name: string, distance: number): unknown =>
    distances.has(name) || distances.set(name, distance);
  for (const [parent, distance] of distances) {
    for (const stored of all.filter(
      ({ subject, isSubject }) => subject === parent && (!isSubject || parent === root),
    )) {
      const { table, columns, personal, undeclared, kept = [], subjectColumns = [], isSubject } = stored;
      found.push({
        stored,
        name: nameOf(table),
        table,
        columns,
        personal: [...personal, ...undeclared],
        kept,
        parent: stored.parent === undefined ? undefined : { table: stored.parent, columns: subjectColumns },
        distance: isSubject ? -1 : distance,
      });
      if (stored.rule.action !== 'detach') reach(nameOf(table), distance + 1);
    }
    for (const { name, references } of definitions)
      if (references.some(({ table }) => table === parent)) reach(name, distance + 1);
  }
  return found.sort((left, right) => left.distance - right.distance);
}

export async function readLinksBelow(tx: Transaction, root: string): Promise<ScopedLink[]> {
  const all = await linksWithDropped(tx);
  return all.length > 0 ? linksBelow(root, all, await storageOf(tx).catalog.definitions()) : [];
}
