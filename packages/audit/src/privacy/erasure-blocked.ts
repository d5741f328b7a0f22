import { RedError } from '@red/core';
import { type Advice, advise, remedy, sqlStateOf } from '@red/core/internal';

export function blocked(
  problem: string,
  advice: string | Advice,
  details: Record<string, unknown>,
): RedError {
  return new RedError('ERASURE_BLOCKED', advise`${problem}. Nothing was erased. ${advice}.`, { details });
}

const foreignKeyViolation = '23503';

/**
 * Replaces Postgres's error for a bad value, a constraint or a trigger, whose message may quote the row. Postgres names
 * the table and the constraint, except where a type or a trigger refuses. `people` are those of the tables that `defineSubject` declared.
 */
export function withoutRowValues(
  error: unknown,
  labels: readonly string[],
  people: readonly string[] = [],
): unknown {
  if (!/^(?:22|23|P0)/.test(sqlStateOf(error) ?? '')) return error;
  const { sqlState, table = labels.join(' or '), constraint, column } = (error as RedError).details;
  const columnOrOther = column ? `The column "${column}"` : 'A type or a trigger';
  const part = constraint ? `The constraint "${constraint}"` : columnOrOther;
  const suspects = labels.includes(table as string) ? [table as string] : labels;
  const ofPeople = suspects.filter((label) => people.includes(label));
  const [define, link] = [remedy.call('defineSubject'), remedy.call('linkTable')];
  const either = ofPeople.length > 0 ? advise`${define} or ${link}` : advise`${link}`;
  const call = ofPeople.length === suspects.length ? advise`${define}` : either;
  const advice =
    sqlState === foreignKeyViolation && !labels.includes(table as string)
      ? 'Link every table that refers to these rows, or give them another rule'
      : advise`With ${call}, give the column a value that fits with \`replace\`, or name it in \`notPersonal\``;
  const problem = `${part} of ${table} refuses the change (SQLSTATE ${sqlState})`;
  return blocked(problem, advice, { table, constraint, column });
}
