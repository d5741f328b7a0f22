import type { CatalogueColumn, ForeignKey } from './catalogue-table.js';

/** What a definition needs from the catalogue of any database. */
export interface DescribedTable {
  readonly name: string;
  readonly columns: readonly Pick<CatalogueColumn, 'number' | 'name' | 'type'>[];
  readonly primaryKey: readonly number[];
  readonly keyIgnoresCase?: boolean | undefined;
  readonly foreignKeys: readonly (Omit<ForeignKey, 'parentOid'> & { readonly isToItself: boolean })[];
}

/** A registered symbol, because an application may have loaded both builds of this package. */
export const describeTable: unique symbol = Symbol.for('@red/connectors/describeTable');

/** A source that is a table of a database. The result is unset if reading the rows has to say what is missing. */
export interface DescribedSource {
  [describeTable]?(signal: AbortSignal | undefined): Promise<DescribedTable | undefined>;
}

/** The table with only these of its columns, if it has them all. */
export function withColumns(
  table: DescribedTable,
  chosen: readonly string[] | undefined,
): DescribedTable | undefined {
  if (!chosen) return table;
  const columns = chosen.flatMap((name) => table.columns.filter((column) => column.name === name));
  const hasKey = table.primaryKey.every((number) => columns.some((column) => column.number === number));
  return columns.length < chosen.length
    ? undefined
    : { ...table, columns, primaryKey: hasKey ? table.primaryKey : [] };
}
