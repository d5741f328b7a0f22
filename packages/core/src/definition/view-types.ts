import type { ValueType } from '../values/codecs.js';
import type { ColumnFacts, SeenValue } from './inferred-types.js';
import type { FactsOf, Table } from './table.js';

export type ViewLayer = 'psb' | 'psv';
export type ViewSuffix = '' | '_ta' | '_dr';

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
};

type Exposed<Columns extends Record<string, ColumnFacts>, Layer extends ViewLayer> = {
  [Name in keyof Columns as Columns[Name]['exposeAs']]: Typed<
    Columns[Name]['type'],
    Layer extends 'psv' ? SeenValue<Columns[Name]> : Columns[Name]['value']
  >;
};

type ViewColumns<T extends Table, Layer extends ViewLayer, Suffix extends ViewSuffix> = {
  bsk: Typed<'bigint', string>;
  bdomain: Typed<'text', string>;
} & TechnicalColumns<T>[Suffix] &
  Exposed<FactsOf<T>['columns'], Layer>;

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

type EachView<T extends Table, Layer = ViewLayer, Suffix = ViewSuffix> = T extends unknown
  ? Layer extends ViewLayer
    ? Suffix extends ViewSuffix
      ? { name: `${Layer}.${FactsOf<T>['name']}${Suffix}`; row: ViewRow<T, Layer, Suffix, Date> }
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
