import type { ParsedRecord, ReadKeys } from '../../delivery/parsed-record.js';
import { mentionOf } from '../../model/privacy/mentions.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { parentKeyReader } from '../../model/table/row-layout.js';
import { hasUntrackedReference } from '../../model/table/untracked-reference.js';

// Erasure finds a person's records through the links from stored rows to their parents. These two functions cover the
// records that name a parent and store no row.

export interface AcceptedRecords {
  readonly bsk: number;
  readonly accepted: readonly ParsedRecord[];
}

/** Gives the parents that a record names, less those that its own row or a row accepted in its place will link. */
export function unlinkedParentsReader(
  layout: RowLayout,
  readKeys: ReadKeys,
): (record: ParsedRecord, acceptedInstead?: readonly ParsedRecord[]) => string[] | undefined {
  const { references } = layout.table;
  if (references.length === 0) return () => undefined;
  const rowsAreLinked = !hasUntrackedReference(layout.table);
  const parents = references.map((each) => [each.table, parentKeyReader(layout, each)] as const);

  function parentsOf(record: ParsedRecord): string[] {
    const fields = record.incoming?.row?.split('\t') ?? readKeys(record)[0] ?? [];
    return parents.flatMap(([table, parentKeyOf]) => {
      const parent = parentKeyOf(fields);
      return parent === undefined ? [] : mentionOf(table, parent);
    });
  }

  return (record, acceptedInstead) => {
    if (record.problem || (rowsAreLinked && !acceptedInstead && record.incoming?.row !== undefined))
      return undefined;
    const stored = rowsAreLinked
      ? (acceptedInstead ?? []).filter(({ incoming }) => incoming?.row !== undefined)
      : [];
    const unlinked = parentsOf(record).filter(
      (parent) => !stored.some((other) => parentsOf(other).includes(parent)),
    );
    return unlinked.length > 0 ? unlinked : undefined;
  };
}

/** A key that came only with a delete marker stays in the key map after staging has expired. If it is personal, it needs a link. */
export function rowsOfDeleteMarkers(
  layout: RowLayout,
  keys: readonly AcceptedRecords[],
  readKeys: ReadKeys,
): Map<number, string[]> | undefined {
  const { columns, references } = layout.table;
  if (references.length === 0 || !layout.keyPositions.some((position) => columns[position]?.personal))
    return undefined;
  const rows = new Map<number, string[]>();
  for (const { bsk, accepted } of keys) {
    const markers = accepted.filter(({ incoming, withheld }) => incoming?.row === undefined && !withheld);
    const ofMarkers = markers.map((marker) => (readKeys(marker)[0] as string[]).join('\t'));
    if (ofMarkers.length > 0) rows.set(bsk, ofMarkers);
  }
  return rows;
}
