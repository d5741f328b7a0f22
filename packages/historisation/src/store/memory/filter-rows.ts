import { type Codec, codecs, compareText, decodeFields } from '@red/core/internal';
import type { Condition, Ordering, SortKey, VersionQuery } from '../../model/records/version-query.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { isBelieved, isKnownAt, type Known } from '../../model/timeline/key-history.js';

type Fields = readonly (string | null)[];
type Test = (fields: Fields) => boolean;

/** `knownAt` is a stamp, `'ever'`, or unset for what is believed now. */
export function matchesKnownAt(item: Known, knownAt: string | undefined): boolean {
  return knownAt === 'ever' || (knownAt ? isKnownAt(item, knownAt) : isBelieved(item));
}

/** Applies a query's conditions, order and limit in JavaScript, with the results that Postgres gives. */
export function filterRows<
  Item extends { readonly row: string; readonly domain: string; readonly bsk?: number },
>(
  table: StoredTable,
  items: readonly Item[],
  { conditions = [], order, after, limit }: VersionQuery,
): Item[] {
  const passes = testOfAll(table, conditions);
  const passed = items
    .map((item) => ({ item, fields: decodeFields(item.row) }))
    .filter(({ fields }) => passes(fields));
  if (!order) return passed.slice(0, limit).map(({ item }) => item);

  const compare = comparison(table, order);
  return passed
    .map(({ item, fields }) => {
      const values = order.map(({ position }) => fields[position] ?? null);
      return { item, values, domain: item.domain, bsk: item.bsk ?? 0 };
    })
    .filter((key) => !after || compare(key, after) > 0)
    .sort(compare)
    .slice(0, limit)
    .map(({ item }) => item);
}

function codecAt({ columns }: StoredTable, position: number): Codec {
  return codecs[(columns[position] as StoredColumn).type];
}

function comparison(
  table: StoredTable,
  order: readonly Ordering[],
): (left: SortKey, right: SortKey) => number {
  return (left, right) => {
    for (const [at, { position, descending }] of order.entries()) {
      const [a, b] = [left.values[at] ?? null, right.values[at] ?? null];
      if (a === null && b === null) continue;
      if (a === null || b === null) return a === null ? 1 : -1;
      const sign = codecAt(table, position).compare(a, b) * (descending ? -1 : 1);
      if (sign !== 0) return sign;
    }
    return compareText(left.domain, right.domain) || left.bsk - right.bsk;
  };
}

function testOfAll(table: StoredTable, conditions: readonly Condition[]): Test {
  const tests = conditions.map((condition) => testOf(table, condition));
  return (fields) => tests.every((test) => test(fields));
}

function testOf(table: StoredTable, condition: Condition): Test {
  if (condition.operator === 'or') {
    const tests = condition.branches.map((branch) => testOfAll(table, branch));
    return (fields) => tests.some((test) => test(fields));
  }
  if (condition.operator === 'matches') {
    const pattern = new RegExp(condition.pattern, 'u');
    const matches = (value: string | null | undefined): boolean =>
      typeof value === 'string' && pattern.test(value);
    return (fields) => condition.positions.some((position) => matches(fields[position]));
  }
  const { position, operator } = condition;
  const { compare, identity } = codecAt(table, position);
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
