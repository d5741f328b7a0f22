import { hasChangedHands, isLive, type Owner, owning, textOf, writtenAsOwn } from '@red/audit/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { LinkedRows } from './find-linked.js';

/** A table that may still have data of the person's, which could not be told from other people's. */
export interface Remainder {
  readonly table: string;
  readonly reason: string;
}

/** What an erasure leaves because a key or a row has changed hands. */
export function sharedRemainders(
  { links, rows, given }: LinkedRows<Owner>,
  definitions: readonly StoredTable[],
): Remainder[] {
  const found = new Map<string, Remainder>();
  const add = (table: string, reason: string): unknown => found.set(table + reason, { table, reason });
  const own = links.find(({ stored }) => stored.isSubject);
  const keys = (own && given.get(own)) ?? [];
  const unshared = new Set(keys.flatMap(({ key, ranges }) => (ranges ? [] : textOf(key))));
  for (const { key, ranges } of keys) {
    if (!own || !ranges || unshared.has(textOf(key)) || ranges.at(-1)?.until === Number.POSITIVE_INFINITY)
      continue;
    add(
      own.table,
      ranges.length === 0
        ? 'The row with this key has got another key. Erase the person under that one.'
        : "An earlier key of the person's is another row's too. It stays as a user's name, in text and in historised rows.",
    );
  }
  for (const matched of rows.filter(hasChangedHands)) {
    const { row, matches, spans } = matched;
    const last = spans.at(-1);
    if (!last || owning(matches.get(last.state)).length > 0) continue;
    if (writtenAsOwn(matched).some(isLive))
      add(
        row.table,
        "Present rows that were written in the person's time now belong to another person's row.",
      );
    const name = links.find(({ table }) => table === row.table)?.name;
    for (const child of definitions.filter(({ references }) =>
      references.some(({ table }) => table === name),
    ))
      add(child.name, `It can refer to rows of ${name} that were the person's and are now another's.`);
  }
  return [...found.values()];
}
