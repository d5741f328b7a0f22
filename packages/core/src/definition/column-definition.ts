import type { z } from 'zod';
import type { ValueType } from '../values/codecs.js';
import type { ColumnFormat } from '../values/value-format.js';

/** A column with its options. A column that needs none can be given as just its type. */
export interface ColumnDefinition {
  readonly type: ValueType;
  /** Other names that the column has in sources. */
  readonly from?: string | readonly string[];
  /** How sources write its values, such as `{ unit: '£' }`. It applies to loads, not to edits. */
  readonly format?: ColumnFormat;
  /** A source may lack the column, which then is NULL. */
  readonly optional?: boolean;
  /** A record in which it is NULL is rejected. */
  readonly required?: boolean;
  /** For a part of a composite key: NULL is a value like any other. */
  readonly nullable?: boolean;
  /** A record is rejected if its value, other than NULL, fails this schema. An enum also narrows the column's type. */
  readonly check?: z.ZodType;
  /** With `'null'`, a load stores NULL for a bad value and flags the record, instead of rejecting it. */
  readonly onInvalid?: 'reject' | 'null';
  /** With `false`, a change in this column alone makes no new version. */
  readonly tracked?: boolean;
  /** Once stored, this stays until an explicit `false` is applied. So do `sensitive`, `hidden` and `references`. */
  readonly personal?: boolean;
  readonly sensitive?: boolean;
  /** The table whose key this column holds. */
  readonly references?: string | false;
  /** The code category that translates its values. */
  readonly codes?: string;
  /** The column's earlier name. The stored values move to the new name. */
  readonly renamedFrom?: string;
  /** Sources no longer deliver it. Stored versions keep their values, and its absence makes no new version. */
  readonly retired?: boolean;
  /** Left out of the PSB views. */
  readonly hidden?: boolean;
  /** Its name in the PSB views. */
  readonly exposeAs?: string;
  /** What the column means. It becomes the column's comment in every view. */
  readonly description?: string;
}

export type ColumnDefinitions = Readonly<Record<string, ValueType | ColumnDefinition>>;

export interface ComputedDefinition {
  readonly type: ValueType;
  /** A SQL expression over the stored columns. It is code: never build it from users' text. */
  readonly sql: string;
  /** What the column means. It becomes the column's comment in every view. */
  readonly description?: string;
  readonly personal?: boolean;
  /** True unless declared otherwise. */
  readonly sensitive?: boolean;
}

export type ComputedDefinitions = Readonly<Record<string, ComputedDefinition>>;
