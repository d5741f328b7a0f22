import { RedError } from '@red/core';
import { isDate, isStorable } from '@red/core/internal';
import { textPattern, wordPrefixes } from '../model/records/text-patterns.js';
import type { Condition } from '../model/records/version-query.js';
import { type CheckedReadOptions, invalidRead } from './read-options.js';
import type { ReadScope } from './with-table.js';

export type Columns = Pick<ReadScope, 'shape' | 'layout'>;

const ranges = { lt: '<', lte: '<=', gt: '>', gte: '>=' } as const;
const filterLimits = { depth: 16, branches: 1_000, textLength: 500, searchWords: 16 } as const;

/** The conditions of `where` and `search`, which must all hold. */
export function buildConditions(
  scope: Columns,
  options: Pick<CheckedReadOptions, 'where' | 'search' | 'columns'>,
): Condition[] {
  let branches = 0;
  function conditionsOf(where: unknown, depth: number): Condition[] {
    if (typeof where !== 'object' || where === null || Array.isArray(where) || isDate(where))
      throw invalidRead('Each item of "or" and "and" must be a filter, such as { region: \'North\' }');
    // No filter on a column is a list, so a column may be named `or`.
    return Object.entries(where).flatMap(([name, given]): Condition[] => {
      if ((name !== 'or' && name !== 'and') || !Array.isArray(given)) return conditionsOn(scope, name, given);
      branches += given.length;
      if (depth === filterLimits.depth || branches > filterLimits.branches)
        throw pastLimit(
          `A filter has at most ${filterLimits.branches} items in "or" and "and", nested ${filterLimits.depth} deep`,
        );
      const each = Array.from(given, (branch) => conditionsOf(branch, depth + 1));
      return name === 'and' ? each.flat() : [{ operator: 'or', branches: each }];
    });
  }
  return [...conditionsOf(options.where ?? {}, 0), ...searchConditions(scope, options)];
}

function conditionsOn(scope: Columns, name: string, given: unknown): Condition[] {
  const { shape } = scope;
  const position = shape.positionOf(name);
  const isComparison = typeof given === 'object' && given !== null && !isDate(given);
  const comparisons = Object.entries(isComparison ? given : { eq: given });
  if (comparisons.length === 0) throw invalidRead(`The filter on "${name}" is empty`);

  return comparisons.map(([operator, operand]): Condition => {
    const listed = operator === 'in' || operator === 'notIn';
    if (listed ? Array.isArray(operand) : operator === 'eq' || operator === 'ne') {
      shape.requireComparable(name, 'equality');
      const values = (listed ? (operand as unknown[]) : [operand]).map((value) => shape.stored(name, value));
      return { position, operator: operator === 'eq' || operator === 'in' ? 'in' : 'notIn', values };
    }
    if ((operator === 'contains' || operator === 'startsWith') && typeof operand === 'string') {
      const pattern = textPattern(checkedText(operand), operator === 'contains' ? 'anywhere' : 'start');
      return { operator: 'matches', positions: [requireText(scope, name)], pattern };
    }
    if (!Object.hasOwn(ranges, operator) || operand === null) {
      throw invalidRead(
        `The filter on "${name}" takes a value, eq or ne, lt, lte, gt or gte with a value, in or notIn with a list, ` +
          'and contains or startsWith with a text',
      );
    }
    requireOrder(scope, name);
    const value = shape.stored(name, operand) as string;
    return { position, operator: ranges[operator as keyof typeof ranges], value };
  });
}

/** Without columns of its own, a search looks only at what the read shows. So it cannot tell of a column that is left out. */
function searchConditions(
  scope: Columns,
  { search, columns }: Pick<CheckedReadOptions, 'search' | 'columns'>,
): Condition[] {
  if (search === undefined) return [];
  const { text, columns: named } = typeof search === 'string' ? { text: search, columns: undefined } : search;
  const positions =
    named?.map((name) => requireText(scope, name)) ??
    scope.shape
      .only(columns)
      .positions.filter((position) => scope.layout.table.columns[position]?.type === 'text');
  const terms = new Set(checkedText(text ?? '').match(/\S+/gu));
  if (terms.size > filterLimits.searchWords)
    throw pastLimit(`A search has at most ${filterLimits.searchWords} words`);
  return [...terms].map((term) => ({
    operator: 'matches',
    positions,
    pattern: textPattern(term, 'start of a word'),
    prefixes: wordPrefixes(term),
  }));
}

function checkedText(text: string): string {
  if (text.length > filterLimits.textLength)
    throw pastLimit(`A text to search for has at most ${filterLimits.textLength} characters`);
  if (isStorable(text)) return text;
  throw new RedError('INVALID_VALUE', 'A text to search for cannot have NUL or half a surrogate pair.');
}

function pastLimit(limit: string): RedError {
  return new RedError('LIMIT_EXCEEDED', `${limit}.`);
}

function requireText({ shape, layout }: Columns, name: string): number {
  const position = shape.positionOf(name);
  const type = layout.table.columns[position]?.type;
  if (type !== 'text') throw invalidRead(`"${name}" is ${type}, and only text can be searched`);
  return position;
}

export function requireOrder({ shape, layout }: Columns, name: string): number {
  const position = shape.positionOf(name);
  const type = layout.table.columns[position]?.type;
  if (type === 'json' || type === 'geometry') throw invalidRead(`"${name}" is ${type}, which has no order`);
  shape.requireComparable(name, 'order');
  return position;
}
