import { limits } from '../limits.js';
import { identifierProblem } from '../sql/quoting.js';
import { codecs } from '../values/codecs.js';
import type { TableCheck } from './check-definition.js';
import type { Table } from './table.js';

/** The columns that a check names. */
export function checkedColumns(check: TableCheck): readonly string[] {
  if (check.kind === 'unique') return check.columns;
  return check.kind === 'total' && check.column !== undefined ? [check.column] : [];
}

/** What is wrong with a check, apart from columns that do not exist. */
export function* checkProblems(check: TableCheck, table: Table): Generator<string> {
  const nameProblem = identifierProblem(check.name);
  if (nameProblem) yield `has a name that ${nameProblem}`;
  const columns = table.columns.filter(({ name }) => checkedColumns(check).includes(name));

  if (check.kind === 'references' && !table.references.some(({ name }) => name === check.reference))
    yield `names "${check.reference}", which is not a reference`;
  if (check.kind === 'unique') {
    if (columns.length > limits.indexColumns) yield `has more than ${limits.indexColumns} columns`;
    for (const { name, type } of columns)
      if (type === 'json' || type === 'geometry')
        yield `names "${name}", which is ${type} and cannot be unique`;
  }
  if (check.kind === 'total') {
    for (const { name, type } of columns)
      if (!['integer', 'bigint', 'numeric'].includes(type))
        yield `adds up "${name}", which is ${type}; a sum needs integer, bigint or numeric`;
    if (check.min && check.max && codecs.numeric.compare(check.min, check.max) > 0)
      yield 'has a min that is above its max';
    if (table.events && table.businessTime === 'timestamp')
      yield 'is a total of one date, which events with timestamps do not have; use sql';
  }
}
