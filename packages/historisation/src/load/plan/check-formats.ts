import { RedError, type Table } from '@red/core';
import { foldName, formatTypeProblem, type ValueFormat } from '@red/core/internal';
import { describeFields } from '../../model/table/field-formats.js';
import type { LoadPlan } from './load-plan.js';

/** Refuses a source's format that would have no effect, because its name is misspelt or its column has another type. */
export function checkFormats(
  table: Table,
  plan: LoadPlan,
  header: readonly string[],
  valueFormat: ValueFormat,
): void {
  if (!valueFormat.formats || header.length === 0) return;
  const columns = [table, ...plan.children.map((child) => child.table)].flatMap((each) => each.columns);
  const known = new Set(
    [...header, ...(plan.ignoredNames ?? []), ...columns.flatMap(({ name, from }) => [name, ...from])].map(
      foldName,
    ),
  );
  // A child's load has the formats of its parent's source.
  const names = plan.parent ? [] : Object.keys(valueFormat.formats);
  const problems = [
    ...names
      .filter((name) => !known.has(foldName(name)))
      .map((name) => `${JSON.stringify(name)} is neither a field nor a column`),
    ...describeFields(table, plan, header, valueFormat).flatMap(({ column, format }) => {
      const problem = column && formatTypeProblem(format, column.type);
      return problem ? `column "${column.name}" ${problem}` : [];
    }),
  ];
  if (problems.length === 0) return;
  throw new RedError(
    'INVALID_OPTIONS',
    `${plan.subject} declares a format that cannot apply: ${problems.join('; ')}. History is unchanged.`,
  );
}
