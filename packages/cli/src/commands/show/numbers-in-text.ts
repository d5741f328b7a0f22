import { type ErrorCode, RedError } from '@red/core';
import { codecs, readValue } from '@red/core/internal';
import type { Comparison } from '@red/historisation';
import type { HasColumns } from '../../session/find-table.js';
import { sortInFiles } from './sort-in-files.js';

// A table that is made from a file has only text columns, in which 9 would sort after 10. So `red show` compares and
// sorts text as numbers where it can.

export type Row = Record<string, unknown>;
export type Rows = AsyncIterable<Row>;
export type Conditions = Record<string, Comparison<unknown>>;

export interface SortKey {
  readonly column: string;
  readonly descending: boolean;
}

interface NumberBound {
  readonly column: string;
  readonly number: string;
  holds(order: number): boolean;
}

const ranges: Readonly<Record<string, NumberBound['holds']>> = {
  lt: (order) => order < 0,
  lte: (order) => order <= 0,
  gt: (order) => order > 0,
  gte: (order) => order >= 0,
};
const looksLikeNumber = /^[+-]?[\d.,]*\d[\d.,]*(?:e[+-]?\d+)?$/i;

function isText({ columns }: HasColumns, column: string): boolean {
  return columns.some(({ name, type }) => name === column && type === 'text');
}

/** The number in a text. Null if it has no digit, as in `NA`. Undefined if it is no clear number, as in `12 ft`. */
function numberIn(value: unknown): string | null | undefined {
  if (typeof value !== 'string' || !/\d/.test(value)) return null;
  const number = readValue('numeric', value, {});
  return typeof number === 'string' ? number : undefined;
}

/** Separates the bounds that compare a text column with a number, such as `length>9000`. A quoted bound stays text. */
export function splitBounds(
  table: HasColumns,
  given: Conditions,
): { where: Conditions; bounds: NumberBound[] } {
  const bounds: NumberBound[] = [];
  const where = Object.entries(given).flatMap(([column, comparison]) => {
    const tests = Object.entries(comparison).flatMap(([test, value]) => {
      const holds = ranges[test];
      if (!holds || !isText(table, column)) return [[test, value]];
      if (!looksLikeNumber.test(value)) return [[test, value.replace(/^'(.*)'$/s, '$1')]];
      const number = numberIn(value);
      const advice = `The bound for "${column}" is no clear number. Write it like 1234.5`;
      if (!number) throw notNumber('INVALID_OPTIONS', advice, column);
      bounds.push({ column, number, holds });
      return [];
    });
    return tests.length > 0 ? [[column, Object.fromEntries(tests)]] : [];
  });
  return { where: Object.fromEntries(where), bounds };
}

function notNumber(code: ErrorCode, advice: string, column: string): RedError {
  return new RedError(
    code,
    `${advice}, or compare as text with the bound in single quotes, as in --where "${column}>'5'".`,
  );
}

export async function* withinBounds(rows: Rows, bounds: readonly NumberBound[]): AsyncGenerator<Row> {
  for await (const row of rows) {
    const numbers = bounds.map(({ column }) => numberIn(row[column]));
    const isOut = bounds.some(({ number, holds }, index) => {
      const value = numbers[index];
      return value === null || (value !== undefined && !holds(codecs.numeric.compare(value, number)));
    });
    if (isOut) continue;
    const column = bounds[numbers.indexOf(undefined)]?.column;
    if (column !== undefined) {
      throw notNumber(
        'INVALID_VALUE',
        `Column "${column}" has a value with digits that is no clear number, like "1,234" or "12 ft", so the listing is not complete. ` +
          `Leave such values out with --where "${column}!=VALUE"`,
        column,
      );
    }
    yield row;
  }
}

/** The sort columns of type text in which every value with a digit is a number. Reads only until none is left. */
export async function numberColumns(
  table: HasColumns,
  order: readonly SortKey[],
  read: () => Rows,
): Promise<string[]> {
  let candidates = order.map(({ column }) => column).filter((column) => isText(table, column));
  if (candidates.length === 0) return [];
  const withNumber = new Set<string>();
  for await (const row of read()) {
    candidates = candidates.filter((column) => {
      const number = numberIn(row[column]);
      if (number) withNumber.add(column);
      return number !== undefined;
    });
    if (candidates.length === 0) break;
  }
  return candidates.filter((column) => withNumber.has(column));
}

/** As in a read, NULL comes last, and ties keep their order. */
export async function* sortRows(
  table: HasColumns,
  rows: Rows,
  order: readonly SortKey[],
  asNumbers: readonly string[],
  limit: number | undefined,
): AsyncGenerator<Row> {
  const keys = order.map(({ column, descending }) => {
    const declared = table.columns.find(({ name }) => name === column)?.type ?? 'text';
    const isNumber = asNumbers.includes(column);
    return {
      sign: descending ? -1 : 1,
      codec: codecs[isNumber ? 'numeric' : declared],
      read: (row: Row) =>
        isNumber ? numberIn(row[column]) : readValue(declared, row[column], { decimalMark: '.' }),
    };
  });
  type Entry = { row: Row; values: unknown[] };
  const compare = (left: Entry, right: Entry): number => {
    for (const [index, { sign, codec }] of keys.entries()) {
      const [one, other] = [left.values[index], right.values[index]];
      if (one === other) continue;
      if (typeof one !== 'string') return 1;
      if (typeof other !== 'string') return -1;
      const result = codec.compare(one, other);
      if (result !== 0) return sign * result;
    }
    return 0;
  };
  async function* entries(): AsyncGenerator<Entry> {
    for await (const row of rows) yield { row, values: keys.map(({ read }) => read(row)) };
  }
  for await (const { row } of sortInFiles(entries(), compare, limit)) yield row;
}
