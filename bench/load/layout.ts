import type { TableDefinition } from '@red/core';

export type Type =
  'text' | 'integer' | 'numeric' | 'double' | 'boolean' | 'date' | 'timestamp' | 'uuid' | 'json';

/** What a loader knows of a table and its files. */
export interface Layout {
  readonly columns: Readonly<Record<string, Type>>;
  readonly key: readonly string[];
  readonly untracked?: string;
  /** A column that refers to the table `customer`. */
  readonly reference?: string;
  readonly checks?: NonNullable<TableDefinition['checks']>;
  /** European files have semicolons, decimal commas, DD.MM.YYYY and CRLF. */
  readonly dialect?: 'european' | 'every field quoted';
}
