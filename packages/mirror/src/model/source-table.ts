import type { CatalogueColumn, CatalogueTable } from '@red/connectors/internal';
import { canonicalJson } from '@red/core/internal';

export interface SourceColumn extends CatalogueColumn {
  /** It was added with a default, which gave the rows that were there a value, and wrote nothing to the WAL. */
  readonly filledOldRows: boolean;
  /** In the WAL's description of an earlier time: the name that the column has got since. */
  readonly laterName?: string | undefined;
  /** There too: it may be an earlier column under a new name, or another one. Nothing tells. */
  readonly isInDoubt?: boolean | undefined;
}

/** A table of the source, with what decides whether and how the WAL shows its changes. */
export interface SourceTable extends CatalogueTable {
  readonly columns: readonly SourceColumn[];
  /** The number of the last column that it has ever had. */
  readonly lastColumn: number;
  /** The numbers of the columns by which the WAL names a row. */
  readonly key: readonly number[];
  readonly isPartitioned: boolean;
  /** The oids of the tables that it inherits from. */
  readonly parents: readonly number[];
  /** The data file of the table, or of each partition together with the transactions that attached it, by oid. */
  readonly files: Readonly<Record<string, string>>;
  /** Changes whenever a column is altered in any way. */
  readonly columnsVersion: string;
  /** The values of the enums that its columns have, by oid. */
  readonly labels: Readonly<Record<string, string>>;
  /** Set while it is published. It changes if the table is taken out of the publication and added again. */
  readonly publishedAs?: number | undefined;
  /** Why it cannot be mirrored at all, and what to do about that. */
  readonly unfit?: string | undefined;
  /** Why the login cannot begin to mirror it, and what to do about that. */
  readonly forbidden?: string | undefined;
}

export function labelOf({ schema, name }: Pick<SourceTable, 'schema' | 'name'>): string {
  return `${schema}.${name}`;
}

export function isSame(left: unknown, right: unknown): boolean {
  return canonicalJson(left ?? null) === canonicalJson(right ?? null);
}

/**
 * Whether rows may have changed without a word in the WAL. ALTER TYPE rewrites them into a new file or renames an enum's
 * value, and a partition can be attached, detached or truncated. VACUUM FULL and TRUNCATE of a plain table give a new file too, but alter no column.
 */
export function changedSilently(before: SourceTable, now: SourceTable): boolean {
  const isRewritten =
    !isSame(before.files, now.files) && (now.isPartitioned || before.columnsVersion !== now.columnsVersion);
  return (
    isRewritten || Object.entries(before.labels).some(([oid, label]) => (now.labels[oid] ?? label) !== label)
  );
}
