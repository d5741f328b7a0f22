import { inferTable } from '@red/connectors';
import { defineTable, RedError, type Reference, type Source, type Table } from '@red/core';
import { defaultDomain } from '@red/core/internal';
import { type Assignment, splitList } from '../../flag-values.js';
import { describeNames } from '../../output/describe-values.js';
import { usageError } from '../../session/explain-error.js';
import { columnNamed, findColumn } from '../../session/find-table.js';

export interface TableFlags {
  readonly table: string;
  readonly key?: readonly string[];
  readonly personal?: readonly string[];
  readonly sensitive?: readonly string[];
  readonly rowsBy?: readonly string[];
  readonly references?: readonly Assignment[];
  readonly optional?: readonly string[];
  readonly domain?: string;
  readonly addDomain?: boolean;
  readonly deleted?: readonly [string, string];
}

function columnsNamed(table: Table, names: readonly string[] = []): string[] {
  return names.map((name) => findColumn(table, name));
}

/** The references that the flags declare and the table lacks. One of several columns is named like `order_line`. */
function newReferences(table: Table, { references = [] }: TableFlags): Reference[] {
  return references.flatMap(([names, parent]) => {
    if (parent === '') throw usageError('--references needs the table after the sign, as in buyer=customer.');
    const columns = columnsNamed(table, splitList(names));
    const present = table.references.filter((each) => each.columns.join('\0') === columns.join('\0'));
    if (present.length === 0) return { name: columns.join('_'), table: parent, columns };
    if (present.some((each) => each.table === parent)) return [];
    throw usageError(
      `In table "${table.name}", ${describeNames(columns)} refers to "${present[0]?.table}" already. Change it in red.config.ts.`,
    );
  });
}

/**
 * Defines a table from a file. Its columns are text, except that a reference to one of the `known` tables gets the
 * types of that table's key. The field that only marks deletions is left out.
 */
export async function newTable(
  source: Source,
  flags: TableFlags,
  known: readonly Table[],
  signal: AbortSignal | undefined,
): Promise<Table> {
  const options = { name: flags.table, key: flags.key, asText: true, signal };
  const proposal = await inferTable(source, options).catch((error: unknown) => {
    const isAboutKey =
      error instanceof RedError &&
      error.remedies.some((each) => each.kind === 'option' && each.name === 'key');
    throw isAboutKey ? usageError(error) : error;
  });
  const proposed = defineTable(proposal);
  const marker = flags.deleted && findColumn(proposed, flags.deleted[0]);
  const personal = columnsNamed(proposed, flags.personal);
  const sensitive = columnsNamed(proposed, flags.sensitive);
  const optional = columnsNamed(proposed, flags.optional);
  const references = newReferences(proposed, flags);
  const keyTypes = new Map(
    references.flatMap(({ table, columns }) => {
      const parent = known.find(({ name }) => name === table);
      const types = parent?.key.map((part) => parent.columns.find(({ name }) => name === part)?.type);
      return columns.map((column, index) => [column, types?.[index]]);
    }),
  );
  const columns = proposed.columns
    .filter(({ name }) => name !== marker)
    .map(({ name, type, from, optional: isLacking }) => [
      name,
      {
        type: keyTypes.get(name) ?? type,
        from,
        optional: isLacking || optional.includes(name),
        personal: personal.includes(name),
        sensitive: sensitive.includes(name),
      },
    ]);
  return defineTable({
    ...proposal,
    columns: Object.fromEntries(columns),
    references: Object.fromEntries(references.map(({ name, ...reference }) => [name, reference])),
    rowsBy: columnsNamed(proposed, flags.rowsBy),
    domains: flags.domain === undefined ? {} : { [flags.domain]: {} },
  });
}

/** The flags that defined a table may be repeated, so that the same command works every day. They cannot change it. */
export function checkFlagsAgree(table: Table, flags: TableFlags): void {
  const marked = (mark: 'personal' | 'sensitive' | 'optional'): string[] =>
    table.columns.filter((column) => column[mark]).map(({ name }) => name);
  if (flags.key && columnsNamed(table, flags.key).sort().join('\0') !== table.key.toSorted().join('\0')) {
    throw usageError(
      `The key of table "${table.name}" is ${table.key.join(', ')}, and cannot change. Leave out --key, or name another table.`,
    );
  }
  const [lacking] = newReferences(table, flags);
  if (lacking) {
    throw usageError(
      `Table "${table.name}" is configured, so --references cannot add "${lacking.name}". Change it in red.config.ts.`,
    );
  }
  for (const [flag, given, defined] of [
    ['--personal', flags.personal, marked('personal')],
    ['--sensitive', flags.sensitive, marked('sensitive')],
    ['--rows-by', flags.rowsBy, table.rowsBy],
    ['--optional', flags.optional, marked('optional')],
  ] as const) {
    // A name that the table lacks may be that of a column which this load would add.
    const others = (given ?? []).filter((name) => !defined.includes(columnNamed(table, name) ?? ''));
    if (others.length === 0) continue;
    throw usageError(
      `Table "${table.name}" is defined already, so ${flag} cannot add ${describeNames(others)}. Change it in red.config.ts.`,
    );
  }
}

/** Applies the changes that flags may make to a stored table: optional columns, further references and a new domain. */
export function adjustedTable(stored: Table, flags: TableFlags): Table {
  const table = { ...stored, references: [...stored.references, ...newReferences(stored, flags)] };
  const optional = columnsNamed(table, flags.optional);
  const columns = table.columns.map((column) =>
    optional.includes(column.name) ? { ...column, optional: true } : column,
  );
  const domains = table.domains.length > 0 ? table.domains : [{ name: defaultDomain }];
  if (flags.domain === undefined || domains.some(({ name }) => name === flags.domain))
    return { ...table, columns };
  if (flags.addDomain) return { ...table, columns, domains: [...domains, { name: flags.domain }] };
  throw usageError(
    `Table "${table.name}" has no domain ${JSON.stringify(flags.domain)}, only ${describeNames(domains.map(({ name }) => name))}. ` +
      'Pass --add-domain if it is a new one.',
  );
}
