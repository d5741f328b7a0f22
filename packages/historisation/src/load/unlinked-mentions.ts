import type { Table } from '@red/core';
import { linkRows, parentKeyReader } from '../history/link-rows.js';
import { mentionOf } from '../model/privacy/subject-links.js';
import type { RowLayout } from '../model/table/row-layout.js';
import type { RecordReader } from './parse/record-reader.js';
import type { Entry, RecordContext } from './record-writer.js';

/** `supersededBy` has the records of its key that were accepted in its place. */
export type UnlinkedMentions = (entry: Entry, supersededBy?: readonly Entry[]) => string[] | undefined;

/** Such a reference can change, and leave no version. */
export function hasUntrackedReference({ columns, references }: Table): boolean {
  return columns.some(
    ({ name, tracked }) => !tracked && references.some((reference) => reference.columns.includes(name)),
  );
}

/**
 * Erasure finds a staged record through the hub table, which knows only stored rows. This gives the parents that a
 * record names although it may store no row. There is no such function for a table without references.
 */
export function unlinkedMentions(layout: RowLayout, reader: RecordReader): UnlinkedMentions | undefined {
  const { references } = layout.table;
  if (references.length === 0) return undefined;
  const rowsAreLinked = !hasUntrackedReference(layout.table);
  const parents = references.map(
    (reference) => [reference.table, parentKeyReader(layout, reference)] as const,
  );

  function named({ incoming, text, key }: Entry): string[] {
    const fields = incoming?.row?.split('\t') ?? reader.keysIn(text, key)[0] ?? [];
    return parents.flatMap(([table, parentKeyOf]) => {
      const parent = parentKeyOf(fields);
      return parent === undefined ? [] : mentionOf(table, parent);
    });
  }

  return (entry, supersededBy) => {
    if (entry.problem || (rowsAreLinked && !supersededBy && entry.incoming?.row !== undefined))
      return undefined;
    const stored = rowsAreLinked
      ? (supersededBy ?? []).filter(({ incoming }) => incoming?.row !== undefined)
      : [];
    const left = named(entry).filter((mention) => !stored.some((other) => named(other).includes(mention)));
    return left.length > 0 ? left : undefined;
  };
}

/** A key that only a delete marker brought outlasts staging in the key map. If it is personal, it needs a link. */
export async function linkDeletedKeys(
  { layout, stores, keys, reader }: RecordContext,
  judged: readonly { readonly bsk: number; readonly accepted: readonly Entry[] }[],
): Promise<void> {
  const { columns, references } = layout.table;
  if (references.length === 0 || !layout.keyPositions.some((position) => columns[position]?.personal)) return;
  const rows = new Map<number, string[]>();
  for (const { bsk, accepted } of judged) {
    const markers = accepted.filter(({ incoming, withheld }) => incoming?.row === undefined && !withheld);
    if (markers.length > 0)
      rows.set(
        bsk,
        markers.map(({ text, key }) => (reader.keysIn(text, key)[0] as string[]).join('\t')),
      );
  }
  await linkRows(layout, stores, keys, rows);
}
