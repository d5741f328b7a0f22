import type { ValueType } from '@red/core';

/** How RED stores a type of the source. */
export interface CatalogueType {
  readonly type: ValueType;
  /** Set where Postgres's text is not the value as RED reads it. For an array it names the JSON type of the elements. */
  readonly form?: 'money' | 'strings' | 'numbers' | 'booleans' | 'documents' | undefined;
}

export interface CatalogueColumn extends CatalogueType {
  /** Postgres's `attnum`. It stays when the column is renamed or retyped, and is never used again. */
  readonly number: number;
  readonly name: string;
  readonly typeOid: number;
  readonly isGenerated: boolean;
}

/** A foreign key to its parent's primary key. */
export interface ForeignKey {
  readonly name: string;
  readonly parentOid: number;
  readonly parentName: string;
  /** The numbers of the columns, in the order of the parent's key. */
  readonly columns: readonly number[];
  readonly parentTypes: readonly ValueType[];
}

/** A table as the catalogue of its database describes it. */
export interface CatalogueTable {
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  readonly columns: readonly CatalogueColumn[];
  /** The numbers of its columns. Empty if there is none. */
  readonly primaryKey: readonly number[];
  /** The primary key has a `citext` column, or one whose collation takes different texts as equal. */
  readonly keyIgnoresCase?: boolean | undefined;
  readonly foreignKeys: readonly ForeignKey[];
}
