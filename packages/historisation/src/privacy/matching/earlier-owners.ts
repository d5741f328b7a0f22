import type { LedgerMatch } from '../../model/privacy/scrub-row.js';
import type { SubjectLink } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { parentKeyReader, type RowLayout } from '../../model/table/row-layout.js';
import { isBelieved, type KeyHistory } from '../../model/timeline/key-history.js';

/** A time, in milliseconds, in which a tracked row was a subject's. It is another's now, so the ledger lacks it. */
export interface EarlierOwner {
  readonly erased: ErasedKey;
  readonly from: number;
  readonly until: number;
}

/** By tracked table and encoded key. */
export type EarlierOwners = ReadonlyMap<string, ReadonlyMap<string, readonly EarlierOwner[]>>;

/** Those of a key's rows that were first stored while their tracked parent was a subject's, and no longer apply. */
export function matchEarlierOwners(
  layout: RowLayout,
  links: readonly SubjectLink[],
  owners: EarlierOwners,
  histories: readonly KeyHistory[],
): Map<string, LedgerMatch[]> {
  const found = new Map<string, LedgerMatch[]>();
  const due = links.filter(({ table }) => owners.has(table));
  const { key, columns } = layout.table;
  // The present row keeps its key, so the earlier ones cannot get a pseudonym.
  if (due.length === 0 || columns.some(({ name, personal }) => personal && key.includes(name))) return found;
  const versions = histories.flatMap((history) => history.versions);
  const firstKnown = new Map<string, number>();
  for (const { row, knownFrom } of versions)
    firstKnown.set(row, Math.min(Date.parse(knownFrom), firstKnown.get(row) ?? Number.POSITIVE_INFINITY));
  // After a partial statement, the present row may have its values from an earlier one.
  const statements = histories.flatMap((history) => history.storedStatements);
  if (statements.some(({ row, columns }) => columns || (row !== undefined && !firstKnown.has(row))))
    return found;
  for (const version of versions)
    if (isBelieved(version) && !(Date.parse(version.to) <= Date.now())) firstKnown.delete(version.row);

  for (const link of due) {
    const parentKeyOf = parentKeyReader(layout, { ...link, name: link.reference });
    for (const [row, at] of firstKnown) {
      const ofParent = owners.get(link.table)?.get(parentKeyOf(row.split('\t')) ?? '');
      const owner = ofParent?.find(({ from, until }) => from < at && at < until);
      if (owner) found.set(row, [{ erased: owner.erased, link }]);
    }
  }
  return found;
}
