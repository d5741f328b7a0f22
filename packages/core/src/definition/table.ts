import type { z } from 'zod';
import type { ValueType } from '../values/codecs.js';
import type { ColumnFormat } from '../values/value-format.js';
import type { TableCheck } from './check-definition.js';
import type { TableFacts } from './inferred-types.js';
import type { HoldSettings, ValidityDefinition } from './table-definition.js';

/** A column with every default filled in. */
export interface Column {
  readonly name: string;
  readonly type: ValueType;
  readonly from: readonly string[];
  readonly format?: ColumnFormat | undefined;
  readonly optional: boolean;
  readonly required: boolean;
  readonly nullable: boolean;
  readonly check?: z.ZodType | undefined;
  readonly onInvalid?: 'null' | undefined;
  readonly tracked: boolean;
  readonly personal: boolean;
  readonly sensitive: boolean;
  readonly codes?: string | undefined;
  readonly renamedFrom?: string | undefined;
  readonly retired: boolean;
  readonly hidden: boolean;
  readonly exposeAs: string;
  readonly description?: string | undefined;
}

/** A column that the PSB views calculate with SQL, with every default filled in. */
export interface ComputedColumn {
  readonly name: string;
  readonly type: ValueType;
  readonly sql: string;
  readonly description?: string | undefined;
  readonly personal: boolean;
  readonly sensitive: boolean;
}

/** Columns that hold the key of another table's row. */
export interface Reference {
  /** The column's name, or the name given to a reference of several columns. */
  readonly name: string;
  readonly table: string;
  readonly columns: readonly string[];
}

/** One of the independent feeds into a table. */
export interface BusinessDomain {
  readonly name: string;
  /** The columns that the feed delivers, each with its names in that feed. If unset, it delivers all. */
  readonly columns?: readonly { readonly name: string; readonly from: readonly string[] }[] | undefined;
}

/** A declared index, with every default filled in. It has either `search`, or `where` and `orderBy`. */
export interface TableIndex {
  readonly where: readonly string[];
  readonly orderBy: readonly { readonly column: string; readonly descending: boolean }[];
  readonly search: readonly string[];
}

/** A checked definition, as `defineTable` returns it. */
export interface Table<
  Row = Record<string, unknown>,
  Key = Record<string, unknown>,
  Input = Record<string, unknown>,
  Facts extends TableFacts = TableFacts,
> {
  readonly name: string;
  readonly description?: string | undefined;
  readonly key: readonly string[];
  readonly columns: readonly Column[];
  readonly rowsBy: readonly string[];
  readonly keyIsPublic?: true | undefined;
  readonly keyIgnoresCase?: true | undefined;
  readonly businessTime: 'date' | 'timestamp';
  readonly timeZone: string;
  readonly events: boolean;
  readonly validity?: ValidityDefinition | undefined;
  readonly domains: readonly BusinessDomain[];
  readonly references: readonly Reference[];
  readonly computed: readonly ComputedColumn[];
  /** Unset if there are none. */
  readonly indexes?: readonly TableIndex[] | undefined;
  /** Unset if there are none. */
  readonly checks?: readonly TableCheck[] | undefined;
  readonly dataset?: string | undefined;
  readonly hold?: HoldSettings | undefined;
  readonly stagingDays: number;
  readonly stage: 'changes' | 'all';
  readonly distributed: boolean;
  readonly revision: number;
  /** The settings that the definition gives as `false` instead of leaving them out, such as `email.personal`. */
  readonly '~turnedOff'?: readonly string[] | undefined;
  /** Carries the inferred types. It has no value at run time. */
  readonly '~types'?: { readonly row: Row; readonly key: Key; readonly input: Input; readonly facts: Facts };
}

/** The type of a table's rows, as `read` returns them. */
export type RowOf<T extends Table> = NonNullable<T['~types']>['row'];
/** The type of a table's key: an object with only the key columns. */
export type KeyOf<T extends Table> = NonNullable<T['~types']>['key'];

/** The type of a row as `put` takes it. Optional columns may be left out, and exact numbers and dates have several forms. */
export type InputOf<T extends Table> = NonNullable<T['~types']>['input'];

/** What the compiler knows of a table's definition. */
export type FactsOf<T extends Table> = NonNullable<T['~types']>['facts'];
