import { RedError, type Table } from '@red/core';
import { canonicalJson, defaultDomain } from '@red/core/internal';
import { evolveTable } from './evolve-table.js';
import type { StoredColumn, StoredTable } from './stored-table.js';

/** How a process that holds an earlier definition writes to the table as it is today. */
export interface EarlierDefinition {
  /**
   * Today's columns in today's order, each with the name, type and settings that the writer knows. No domain of this
   * table has the columns that were added since.
   */
  readonly table: StoredTable;
  /** True if the writer's whole rows lack some of today's columns. */
  readonly lacksColumns: boolean;
}

/**
 * Finds a definition among a table's `versions`, which are newest first, and matches its columns with today's. It gives
 * nothing if the table never had that definition, or if its rows no longer fit, as after `dropColumn`.
 *
 * An outdated definition may differ from the stored one in how sources are read. For any other, such a difference is a
 * change that is yet to be stored.
 */
export function findEarlierDefinition(
  [today, ...before]: readonly StoredTable[],
  given: Table,
  isOutdated: boolean,
): EarlierDefinition | undefined {
  for (const then of before) {
    const merged = mergedWith(then, given);
    const isSame = isOutdated
      ? merged?.shapes.length === then.shapes.length
      : merged?.version === then.version;
    if (merged && isSame) return matchColumns(today as StoredTable, merged);
  }
  return undefined;
}

function mergedWith(stored: StoredTable, given: Table): StoredTable | undefined {
  try {
    return evolveTable(stored, given);
  } catch (error) {
    if (error instanceof RedError) return undefined;
    throw error;
  }
}

function matchColumns(today: StoredTable, earlier: StoredTable): EarlierDefinition | undefined {
  const known = new Map(earlier.columns.map((column) => [column.id, column]));
  const stored = new Set(today.columns.map(({ id }) => id));
  if (earlier.columns.some(({ id }) => !stored.has(id))) return undefined;

  const columns = today.columns.map((column): StoredColumn => {
    const own = known.get(column.id);
    // A new column may have taken a name that the writer uses for another, so it goes by its id.
    return own ? { ...own, codes: column.codes } : { ...column, name: column.id, undeclared: false };
  });
  const inWriter = (name: string): StoredColumn =>
    columns[today.columns.findIndex((column) => column.name === name)] as StoredColumn;
  const isSplit = (names: readonly string[]): boolean =>
    new Set(names.filter((name) => !today.key.includes(name)).map((name) => known.has(inWriter(name).id)))
      .size > 1;
  if (today.references.some((reference) => isSplit(reference.columns))) return undefined;

  const everyColumn = earlier.columns.map(({ name }) => ({ name, from: [] }));
  const domains = [...earlier.domains, { name: defaultDomain, columns: undefined }].map((domain) => ({
    name: domain.name,
    columns: domain.columns ?? everyColumn,
  }));
  const references = today.references.map((reference) => ({
    ...reference,
    columns: reference.columns.map((name) => inWriter(name).name),
  }));
  const columnsOfDomains = (table: StoredTable): unknown =>
    canonicalJson(
      earlier.domains.map((domain) =>
        table.domains.find(({ name }) => name === domain.name)?.columns?.map(({ name }) => name),
      ),
    );
  return {
    table: { ...earlier, columns, domains, references },
    lacksColumns: known.size < stored.size || columnsOfDomains(earlier) !== columnsOfDomains(today),
  };
}
