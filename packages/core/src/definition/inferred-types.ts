import type { z } from 'zod';
import type { ValueType } from '../values/codecs.js';
import type { Geometry } from '../values/geometry.js';
import type { ColumnDefinitions, ComputedDefinitions } from './column-definition.js';

/** What the compiler knows of a stored or computed column. */
export type ColumnFacts = {
  type: ValueType;
  /** As `read` gives it. */
  value: unknown;
  /** Its name in the views. `never` if it is hidden. */
  exposeAs: string;
  /** True if a reader may get NULL or a mask in place of its value. */
  protected: boolean;
};

/** What the compiler knows of a table besides its rows. Each kind of name is a union of the declared ones. */
export type TableFacts = {
  name: string;
  businessTime: 'date' | 'timestamp';
  domain: string;
  rowsBy: string;
  columns: Record<string, ColumnFacts>;
};

/**
 * The same object type without a name. An editor then shows its properties, and a user's `declaration: true` need not
 * import a name that RED does not export.
 */
type Plain<T> = { [Name in keyof T]: T[Name] } & {};

interface ValueOfType {
  text: string;
  integer: number;
  bigint: string;
  numeric: string;
  double: number;
  boolean: boolean;
  date: string;
  timestamp: string;
  uuid: string;
  json: unknown;
  geometry: Geometry;
}

interface OtherInputOfType {
  bigint: number | bigint;
  numeric: number | bigint;
  date: Date;
  timestamp: Date;
}

type TypeOf<Definition> = Definition extends ValueType
  ? Definition
  : Definition extends { readonly type: infer Type extends ValueType }
    ? Type
    : never;

/** A check only accepts or rejects, so a stored value has the type of the check's input. */
type ValueOf<Definition, Value = ValueOfType[TypeOf<Definition>]> = Definition extends {
  readonly check: infer Check extends z.ZodType;
}
  ? unknown extends z.input<Check>
    ? Value
    : [NonNullable<z.input<Check>>] extends [Value]
      ? NonNullable<z.input<Check>>
      : Value
  : Value;

type NullOf<Definition, IsKey> = Definition extends { readonly required: true }
  ? never
  : Definition extends { readonly nullable: true }
    ? null
    : IsKey extends true
      ? never
      : null;

export type InferRow<
  Columns extends ColumnDefinitions,
  Key,
  Names extends keyof Columns = keyof Columns,
> = Plain<{
  -readonly [Name in Names]: ValueOf<Columns[Name]> | NullOf<Columns[Name], Name extends Key ? true : false>;
}>;

type InputValue<Definition, IsKey> =
  | ValueOf<Definition>
  | OtherInputOfType[TypeOf<Definition> & keyof OtherInputOfType]
  | NullOf<Definition, IsKey>;

/** A domain may have only some of the columns, so in a table with domains any may be left out. */
type MayLack<Columns, Key, Domain> = Exclude<
  [Domain] extends [never]
    ? {
        [Name in keyof Columns]: Columns[Name] extends
          | { readonly optional: true }
          | { readonly retired: true }
          ? Name
          : never;
      }[keyof Columns]
    : keyof Columns,
  Key
>;

export type InferInput<Columns extends ColumnDefinitions, Key, Domain> = Plain<
  {
    readonly [Name in Exclude<keyof Columns, MayLack<Columns, Key, Domain>>]: InputValue<
      Columns[Name],
      Name extends Key ? true : false
    >;
  } & { readonly [Name in MayLack<Columns, Key, Domain>]?: InputValue<Columns[Name], false> | undefined }
>;

/** The settings among these that are, or may be, something other than `false`. */
type TurnedOn<Definition, Setting> = Definition extends object
  ? Exclude<Definition[Setting & keyof Definition], false | undefined>
  : never;

/** A reference counts as protected, because the parent's definition decides that. */
export type InferColumns<Columns extends ColumnDefinitions, Key, Referring> = Plain<{
  [Name in keyof Columns & string]: {
    type: TypeOf<Columns[Name]>;
    value: ValueOf<Columns[Name]> | NullOf<Columns[Name], Name extends Key ? true : false>;
    exposeAs: Columns[Name] extends { readonly hidden: true }
      ? never
      : Columns[Name] extends { readonly exposeAs: infer Exposed extends string }
        ? Exposed
        : Name;
    protected: Name extends Referring
      ? true
      : [TurnedOn<Columns[Name], 'personal' | 'sensitive' | 'hidden' | 'references'>] extends [never]
        ? false
        : true;
  };
}>;

export type InferComputed<Computed extends ComputedDefinitions> = Plain<{
  [Name in keyof Computed & string]: {
    type: Computed[Name]['type'];
    value: ValueOfType[Computed[Name]['type']] | null;
    exposeAs: Name;
    protected: Computed[Name] extends { readonly sensitive: false }
      ? [TurnedOn<Computed[Name], 'personal'>] extends [never]
        ? false
        : true
      : true;
  };
}>;

/** A value as a reader gets it. A mask turns the value of an enum into other text. */
export type SeenValue<Column extends ColumnFacts> = Column['protected'] extends false
  ? Column['value']
  : (Column['type'] extends 'text' | 'date' | 'timestamp' ? string : Column['value']) | null;
