import { RedError, type Table } from '@red/core';
import type { RowCheck } from '../model/checks/check-failure.js';
import type { StoredTable } from '../model/table/stored-table.js';
import { RowShape } from '../read/row-shape.js';

/** Gives the rules that a stored row fails. */
export type RowRules = (row: string) => readonly RowCheck[];

const none: readonly RowCheck[] = [];

/**
 * The stored table says which rules there are, and the writer's definition has their code. Gives nothing if there is none
 * to run. A rule that only warns is left out if the writer lacks it, so that a new rule can be deployed step by step.
 */
export function openRowRules(stored: StoredTable, given: Table): RowRules | undefined {
  const rules = (stored.checks ?? []).flatMap((check) => {
    if (check.kind !== 'rule') return [];
    const own = given.checks?.find(({ name }) => name === check.name);
    if (own?.kind === 'rule' && own.rule) return { check, rule: own.rule };
    if (check.onFail === 'warn') return [];
    throw new RedError(
      'CHECKS_MISSING',
      `The check "${check.name}" of table "${stored.name}" is a rule, which is code and is not stored. History is unchanged. ` +
        'Write with the definition that declares it, in your program or in red.config.ts.',
      { details: { checks: [check.name] } },
    );
  });
  if (rules.length === 0) return undefined;
  const shape = new RowShape(given, stored);
  return (row) => {
    const values = shape.row(row);
    let failed = none;
    for (const { check, rule } of rules) if (!passes(check, rule, values)) failed = [...failed, check];
    return failed;
  };
}

/** A rule that throws, as on a NULL that it did not expect, fails the row. Its error may quote the row, and is dropped. */
function passes(
  { name }: RowCheck,
  rule: (row: Record<string, unknown>) => unknown,
  row: Record<string, unknown>,
): boolean {
  let answer: unknown;
  try {
    answer = rule(row);
  } catch {
    return false;
  }
  if (typeof answer === 'boolean') return answer;
  Promise.resolve(answer).catch(() => {});
  throw new RedError(
    'INVALID_DEFINITION',
    `The rule of the check "${name}" must return true or false, and cannot be async. History is unchanged.`,
    { details: { checks: [name] } },
  );
}
