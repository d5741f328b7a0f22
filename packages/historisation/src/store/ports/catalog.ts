import type { StoredTable } from '../../model/table/stored-table.js';

export interface DefinitionChange {
  readonly previous: StoredTable | undefined;
  readonly next: StoredTable;
  /** For each column of `next`, its position in `previous`, or -1 for a new column. */
  readonly origins: readonly number[];
  /** True if the references have changed. The table of links is then replaced by an empty one. */
  readonly newLinks: boolean;
}

/** The definitions of the tables. */
export interface Catalog {
  /** A table's latest definition, or the one with that version number. */
  definition(table: string, version?: number): Promise<StoredTable | undefined>;
  /** A short text that differs whenever the latest definition does, also after a drop or a rollback. */
  edition(table: string): Promise<string | undefined>;
  /** The latest definition of every table. */
  definitions(): Promise<StoredTable[]>;
  /** Stores a definition, and creates or alters the table's objects to match it. */
  install(change: DefinitionChange): Promise<void>;
  /** Stores other descriptions for the latest version of a definition. A role that owns nothing changes nothing. */
  describe(previous: StoredTable, next: StoredTable): Promise<void>;
  drop(table: StoredTable): Promise<void>;
}
