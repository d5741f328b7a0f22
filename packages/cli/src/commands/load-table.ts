import { inferTable } from '@red/connectors';
import { defaultDomain, defineTable, RedError, type Source, type Table } from '@red/core';
import { describeNames } from '../output/wording.js';
import { mistake } from '../session/explain-error.js';
import { columnNamed, findColumn } from '../session/find-table.js';

export interface TableFlags {
  readonly table: string;
  readonly key?: readonly string[];
  readonly personal?: readonly string[];
  readonly sensitive?: readonly string[];
  readonly rowsBy?: readonly string[];
  readonly optional?: readonly string[];
  readonly domain?: string;
  readonly addDomain?: boolean;
  readonly deleted?: readonly [string, string];
}

function columnsNamed(table: Table, names: readonly string[] = []): string[] {
  return names.map((name) => findColumn(table, name));
}

/** The columns of the file as text, without the one that only marks deletions. */
export async function newTable(
  source: Source,
  flags: TableFlags,
  signal: AbortSignal | undefined,
): Promise<Table> {
  const proposal = await inferTable(source, {
    name: flags.table,
    key: flags.key,
    asText: true,
    signal,
  }).catch((error: unknown) => {
    throw error instanceof RedError && /key option/.test(error.message) ? mistake(error.message) : error;
  });
  const proposed = defineTable(proposal);
  const marker = flags.deleted && findColumn(proposed, flags.deleted[0]);
  const personal = columnsNamed(proposed, flags.personal);
  const sensitive = columnsNamed(proposed, flags.sensitive);
  const optional = columnsNamed(proposed, flags.optional);
  const columns = proposed.columns
    .filter(({ name }) => name !== marker)
    .map(({ name, type, from, optional: isLacking }) => [
      name,
      {
        type,
        from,
        optional: isLacking || optional.includes(name),
        personal: personal.includes(name),
        sensitive: sensitive.includes(name),
      },
    ]);
  return defineTable({
    ...proposal,
    columns: Object.fromEntries(columns),
    rowsBy: columnsNamed(proposed, flags.rowsBy),
    domains: flags.domain === undefined ? {} : { [flags.domain]: {} },
  });
}

/** The flags that made a table may be repeated, so that one command serves every day. They cannot change it. */
export function checkFlagsAgree(table: Table, flags: TableFlags): void {
  const marked = (mark: 'personal' | 'sensitive' | 'optional'): string[] =>
    table.columns.filter((column) => column[mark]).map(({ name }) => name);
  if (flags.key && columnsNamed(table, flags.key).sort().join('\0') !== table.key.toSorted().join('\0')) {
    throw mistake(
      `The key of table "${table.name}" is ${table.key.join(', ')}, and cannot change. Leave out --key, or name another table.`,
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
    throw mistake(
      `Table "${table.name}" is defined already, so ${flag} cannot add ${describeNames(others)}. Change it in red.config.ts.`,
    );
  }
}

/** A stored table with what may change without a configuration: how its files are read. */
export function adjustedTable(table: Table, flags: TableFlags): Table {
  const optional = columnsNamed(table, flags.optional);
  const columns = table.columns.map((column) =>
    optional.includes(column.name) ? { ...column, optional: true } : column,
  );
  const domains = table.domains.length > 0 ? table.domains : [{ name: defaultDomain }];
  if (flags.domain === undefined || domains.some(({ name }) => name === flags.domain))
    return { ...table, columns };
  if (flags.addDomain) return { ...table, columns, domains: [...domains, { name: flags.domain }] };
  throw mistake(
    `Table "${table.name}" has no domain ${JSON.stringify(flags.domain)}, only ${describeNames(domains.map(({ name }) => name))}. ` +
      'Pass --add-domain if it is a new one.',
  );
}
