import { checkInput } from '../check-input.js';
import { RedError } from '../red-error.js';
import type { ColumnDefinitions, ComputedDefinitions } from './column-definition.js';
import { definitionSchema } from './definition-schema.js';
import type { InferColumns, InferComputed, InferInput, InferRow } from './inferred-types.js';
import type { Table } from './table.js';
import type { TableDefinition } from './table-definition.js';
import { tableProblems } from './table-problems.js';

/**
 * Checks a table's definition and infers the type of its rows. It touches no database.
 *
 * @example
 * const customer = defineTable({ name: 'customer', key: ['id'], columns: { id: 'text', balance: 'numeric' } });
 */
export function defineTable<
  const Columns extends ColumnDefinitions,
  const Key extends keyof Columns & string,
  Domain extends string = never,
  Name extends string = string,
  RowsBy extends string = never,
  const Computed extends ComputedDefinitions = Record<never, never>,
  ReferenceName extends string = never,
  Referring extends keyof Columns & string = never,
  BusinessTime extends 'date' | 'timestamp' = 'date',
>(
  definition: TableDefinition<
    Columns,
    Key,
    Domain,
    Name,
    RowsBy,
    Computed,
    ReferenceName,
    Referring,
    BusinessTime
  >,
): Table<
  InferRow<Columns, Key>,
  InferRow<Columns, Key, Key>,
  InferInput<Columns, Key, Domain>,
  {
    name: Name;
    businessTime: BusinessTime;
    domain: Domain;
    rowsBy: RowsBy;
    columns: InferColumns<Columns, Key, Referring> & InferComputed<Computed>;
  }
>;
export function defineTable(definition: TableDefinition): Table {
  const subject = `The definition of table ${JSON.stringify(definition?.name)}`;
  const { indexes, checks, ...given } = checkInput(
    definitionSchema,
    definition,
    subject,
    'INVALID_DEFINITION',
  );
  // JavaScript lists names such as `2025` first, wherever they were written. In a file they usually come last.
  const isNumber = (name: string): number => Number(/^(?:0|[1-9]\d{0,8})$/.test(name));
  const columns = Object.entries(given.columns).sort(([left], [right]) => isNumber(left) - isNumber(right));
  const turnedOff = protectionTurnedOff(definition);

  const table: Table = {
    ...given,
    columns: columns.map(([name, { references: _, exposeAs, ...column }]) => ({
      name,
      ...column,
      exposeAs: exposeAs ?? name,
    })),
    references: [
      ...columns.flatMap(([name, { references }]) =>
        references ? [{ name, table: references, columns: [name] }] : [],
      ),
      ...Object.entries(given.references).flatMap(([name, reference]) =>
        reference ? [{ name, ...reference }] : [],
      ),
    ],
    domains: Object.entries(given.domains).map(([name, domain]) => ({
      name,
      columns:
        domain.columns && Object.entries(domain.columns).map(([column, from]) => ({ name: column, from })),
    })),
    computed: Object.entries(given.computed).map(([name, computed]) => ({ name, ...computed })),
    // An empty list is not stored, so that definitions without indexes keep their digests.
    ...(indexes.length > 0 && { indexes }),
    ...(checks.length > 0 && { checks }),
    ...(turnedOff.length > 0 && { '~turnedOff': turnedOff }),
  };

  const problems = [...tableProblems(table)];
  // zod silently drops this key, so `tableProblems` cannot see it.
  if (Object.hasOwn(definition.columns, '__proto__'))
    problems.push('the column name "__proto__" is reserved');
  if (problems.length > 0) throw new RedError('INVALID_DEFINITION', `${subject}: ${problems.join('; ')}.`);
  return table;
}

/** Lists the settings given as `false`. That is the default too, but only an explicit `false` ends protection. */
function protectionTurnedOff(definition: TableDefinition): string[] {
  const { columns, computed = {}, references = {}, checks = {} } = definition;
  const ofColumns = [...Object.entries(columns), ...Object.entries(computed)].flatMap(([name, column]) =>
    ['personal', 'sensitive', 'hidden', 'references']
      .filter((setting) => Object(column)[setting] === false)
      .map((setting) => `${name}.${setting}`),
  );
  const ofReferences = Object.keys(references).filter((name) => references[name] === false);
  return [
    ...ofColumns,
    ...ofReferences.map((name) => `${name}.references`),
    ...Object.keys(checks).flatMap((name) => (checks[name] === false ? `${name}.check` : [])),
    ...(['keyIsPublic', 'keyIgnoresCase'] as const).filter((setting) => definition[setting] === false),
  ];
}
