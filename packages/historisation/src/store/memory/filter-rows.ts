import { type Codec, codecs, compareText, decodeFields } from '@red/core/internal';
import type { Condition, VersionQuery } from '../../model/records/version-query.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { isBelieved, isKnownAt, type Known } from '../../model/timeline/key-history.js';

type Fields = readonly (string | null)[];

/** `knownAt` is a stamp, `'ever'`, or unset for what is believed now. */
export function matchesKnownAt(item: Known, knownAt: string | undefined): boolean {
  return knownAt === 'ever' || (knownAt ? isKnownAt(item, knownAt) : isBelieved(item));
}

/** Applies a query's conditions, order and limit in JavaScript, with the results that Postgres gives. */
export function filterRows<Item extends { readonly row: string; readonly domain: string }>(
  table: StoredTable,
  items: readonly Item[],
  { conditions = [], order, limit }: VersionQuery,
): Item[] {
  const codecAt = (position: number): Codec => codecs[(table.columns[position] as StoredColumn).type];
  const tests = conditions.map((condition) => testOf(condition, codecAt(condition.position)));
  const passed = items
    .map((item) => ({ item, fields: decodeFields(item.row) }))
    .filter(({ fields }) => tests.every((test) => test(fields)));

  if (order) {
    passed.sort((left, right) => {
      for (const { position, descending } of order) {
        const [a, b] = [left.fields[position] ?? null, right.fields[position] ?? null];
        if (a === null && b === null) continue;
        if (a === null || b === null) return a === null ? 1 : -1;
        const sign = codecAt(position).compare(a, b) * (descending ? -1 : 1);
        if (sign !== 0) return sign;
      }
      return compareText(left.item.domain, right.item.domain);
    });
  }
  return passed.slice(0, limit).map(({ item }) => item);
}

function testOf(condition: Condition, { compare, identity }: Codec): (fields: Fields) => boolean {
  const { position, operator } = condition;
  if ('values' in condition) {
    const identify = (value: string | null): string | null =>
      value === null || !identity ? value : identity(value);
    const listed = new Set(condition.values.map(identify));
    return (fields) => listed.has(identify(fields[position] ?? null)) === (operator === 'in');
  }
  return (fields) => {
    const value = fields[position] ?? null;
    if (value === null) return false;
    const sign = compare(value, condition.value);
    return sign === 0 ? operator.endsWith('=') : sign < 0 === operator.startsWith('<');
  };
}
