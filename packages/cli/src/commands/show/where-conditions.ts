import type { Comparison } from '@red/historisation';
import { usageError } from '../../session/explain-error.js';
import { findColumn, type HasColumns } from '../../session/find-table.js';
import type { Conditions } from './numbers-in-text.js';

const operators = { '=': 'in', '!=': 'notIn', '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' } as const;

function split(condition: string): [column: string, operator: keyof typeof operators, value: string | null] {
  const [, column, operator, value] = /^(.+?)\s*(!=|<=|>=|=|<|>)(.*)$/s.exec(condition) ?? [];
  // Space after the operator belongs to the value, unless there is space before it too.
  if (column !== undefined && value !== undefined) {
    const trimmed = condition[column.length] === ' ' ? value.trimStart() : value;
    return [column, operator as keyof typeof operators, trimmed];
  }
  const [, empty, not] = /^(.+?)\s+is\s+(not\s+)?null$/i.exec(condition) ?? [];
  if (empty !== undefined) return [empty, not ? '!=' : '=', null];
  throw usageError(
    'Write --where as a column, one of = != < <= > >= and a value, or as "column is null" or "column is not null".',
  );
}

/** All conditions must hold, except that several `=` on one column are alternatives. */
export function readConditions(table: HasColumns, conditions: readonly string[]): Conditions {
  const where = new Map<string, Comparison<unknown>>();
  for (const [name, operator, value] of conditions.map(split)) {
    const [column, test] = [findColumn(table, name), operators[operator]];
    const earlier = where.get(column) ?? {};
    const isList = test === 'in' || test === 'notIn';
    if (!isList && test in earlier) throw usageError(`--where has ${operator} twice for column "${column}".`);
    where.set(column, { ...earlier, [test]: isList ? [...(earlier[test] ?? []), value] : value });
  }
  return Object.fromEntries(where);
}
