import type { ValueType } from '../values/codecs.js';
import type { ColumnFacts, SeenValue } from './inferred-types.js';
import type { FactsOf, Table } from './table.js';

export type ViewLayer = 'psb' | 'psv';
export type ViewSuffix = '' | '_ta' | '_dr' | '_dim';

type Typed<Type extends ValueType, Value> = { type: Type; value: Value };

type BusinessPeriod<T extends Table> = Record<
  'bdate_from' | 'bdate_to',
  Typed<FactsOf<T>['businessTime'], string>
>;

type TechnicalColumns<T extends Table> = {
  '': unknown;
  _ta: BusinessPeriod<T>;
  _dr: BusinessPeriod<T> & {
    tdate_from: Typed<'timestamp', string>;
    tdate_to: Typed<'timestamp', string>;
    opened_run: Typed<'integer', number>;
    closed_run: Typed<'integer', number | null>;
    stated_run: Typed<'integer', number>;
  };
  _dim: BusinessPeriod<T> & { version_key: Typed<'text', string>; is_current: Typed<'boolean', boolean> };
};

type FreeName<Name, Taken> = Name extends Taken & string ? FreeName<`${Name}_`, Taken> : Name;

/** In the dimension, a column with the name of one of RED's gets `_` at its end until its name is free. */
type NameIn<Suffix, Name, Taken> = [Suffix, Name] extends ['_dim', 'version_key' | 'is_current']
  ? FreeName<Name, Taken>
  : Name;

/** A table with the name of another's dimension keeps that name. */
export type ViewName<T extends Table, Suffix extends ViewSuffix, All extends Table> = Exclude<
  `${FactsOf<T>['name']}${Suffix}`,
  Suffix extends '_dim' ? NameOf<All> : never
>;

type NameOf<T extends Table> = T extends unknown ? FactsOf<T>['name'] : never;

type Exposed<Columns extends Record<string, ColumnFacts>, Layer extends ViewLayer, Suffix> = {
  [Name in keyof Columns as NameIn<
    Suffix,
    Columns[Name]['exposeAs'],
    Columns[keyof Columns]['exposeAs']
  >]: Typed<Columns[Name]['type'], Layer extends 'psv' ? SeenValue<Columns[Name]> : Columns[Name]['value']>;
};

type ViewColumns<T extends Table, Layer extends ViewLayer, Suffix extends ViewSuffix> = {
  bsk: Typed<'bigint', string>;
  bdomain: Typed<'text', string>;
} & TechnicalColumns<T>[Suffix] &
  Exposed<FactsOf<T>['columns'], Layer, Suffix>;

type ClientValue<Column, Day> =
  Column extends Typed<infer Type, infer Value>
    ? Type extends 'date' | 'timestamp' | 'geometry'
      ? { date: Day; timestamp: Date; geometry: string }[Type] | Extract<Value, null>
      : Value
    : never;

/** A row of one view, from a client that gives a `date` as `Day`. */
export type ViewRow<T extends Table, Layer extends ViewLayer, Suffix extends ViewSuffix, Day> = {
  [Name in keyof ViewColumns<T, Layer, Suffix>]: ClientValue<ViewColumns<T, Layer, Suffix>[Name], Day>;
};

type EachView<
  T extends Table,
  Layer = ViewLayer,
  Suffix = ViewSuffix,
  All extends Table = T,
> = T extends unknown
  ? Layer extends ViewLayer
    ? Suffix extends ViewSuffix
      ? { name: `${Layer}.${ViewName<T, Suffix, All>}`; row: ViewRow<T, Layer, Suffix, Date> }
      : never
    : never
  : never;

type SchemaPrefix<Prefix extends string> = Prefix extends '' | `${string}_` ? Prefix : `${Prefix}_`;

/**
 * The rows of the PSB and PSV views of one table or a union of tables, by the view's name, as node-postgres and
 * postgres.js return them. `Prefix` is the warehouse's prefix.
 *
 * @example await pool.query<ViewsOf<typeof staff>['psb.staff']>('select * from psb.staff');
 */
export type ViewsOf<T extends Table, Prefix extends string = ''> = {
  [View in EachView<T> as `${SchemaPrefix<Prefix>}${View['name']}`]: View['row'];
};

/** Has the shape of Kysely's `ColumnType<Value, never, never>`, so that nobody needs Kysely to compile against RED. */
type ReadOnlyColumn<Value> = {
  readonly __select__: Value;
  readonly __insert__: never;
  readonly __update__: never;
};

/**
 * `ViewsOf` as a part of Kysely's database type. The columns can be selected, and not written.
 *
 * @example new Kysely<KyselyViews<typeof staff | typeof claim> & OwnTables>({ dialect });
 */
export type KyselyViews<T extends Table, Prefix extends string = ''> = {
  [View in keyof ViewsOf<T, Prefix>]: {
    [Name in keyof ViewsOf<T, Prefix>[View]]: ReadOnlyColumn<ViewsOf<T, Prefix>[View][Name]>;
  };
};
