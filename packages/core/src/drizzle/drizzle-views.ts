import type { ColumnDataType } from 'drizzle-orm';
import {
  boolean,
  customType,
  date,
  doublePrecision,
  integer,
  numeric,
  type PgColumn,
  type PgColumnBuilderBase,
  PgSchema,
  type PgViewWithSelection,
  text,
  timestamp,
  uuid,
} from 'drizzle-orm/pg-core';
import { z } from 'zod';
import { checkInput } from '../check-input.js';
import { prefixOption, schemaName } from '../database/schema-name.js';
import { namesBeside } from '../definition/names-beside.js';
import type { Table } from '../definition/table.js';
import type { ViewLayer, ViewName, ViewRow, ViewSuffix } from '../definition/view-types.js';
import type { ValueType } from '../values/codecs.js';

type DrizzleView<Name extends string, Row> = PgViewWithSelection<
  Name,
  true,
  {
    [Column in keyof Row & string]: PgColumn<{
      name: Column;
      tableName: Name;
      dataType: ColumnDataType;
      columnType: string;
      data: unknown extends Row[Column] ? unknown : NonNullable<Row[Column]>;
      driverParam: unknown;
      notNull: null extends Row[Column] ? false : true;
      hasDefault: false;
      isPrimaryKey: false;
      isAutoincrement: false;
      hasRuntimeDefault: false;
      enumValues: undefined;
    }>;
  }
>;

type EachView<
  T extends Table,
  Layer extends ViewLayer,
  Suffix = ViewSuffix,
  All extends Table = T,
> = T extends unknown
  ? Suffix extends ViewSuffix
    ? { name: ViewName<T, Suffix, All>; row: ViewRow<T, Layer, Suffix, string> }
    : never
  : never;

/** The views of these tables for Drizzle, by layer and name, such as `psv.staff_ta`. */
export type DrizzleViews<T extends Table> = {
  [Layer in ViewLayer]: {
    [View in EachView<T, Layer> as View['name']]: DrizzleView<View['name'], View['row']>;
  };
};

type Builder = (name: string) => PgColumnBuilderBase;

const asText = (type: string): Builder => customType<{ data: string }>({ dataType: () => type });

const builders: Readonly<Record<ValueType, Builder>> = {
  text,
  integer,
  // Drizzle's own `bigint` gives a number, which rounds, or a BigInt, which JSON.stringify refuses.
  bigint: asText('bigint'),
  numeric,
  double: doublePrecision,
  boolean,
  date,
  timestamp: (name) => timestamp(name, { withTimezone: true }),
  uuid,
  // Drizzle's own `jsonb` parses a JSON string a second time.
  json: customType<{ data: unknown }>({
    dataType: () => 'jsonb',
    toDriver: (value) => JSON.stringify(value),
  }),
  geometry: asText('geometry'),
};

/** The names and types of the columns of a table's views. */
function columnsBySuffix(table: Table): Record<ViewSuffix, Record<string, ValueType>> {
  const own = Object.fromEntries([
    ...table.columns.filter(({ hidden }) => !hidden).map(({ exposeAs, type }) => [exposeAs, type]),
    ...table.computed.map(({ name, type }) => [name, type]),
  ]);
  const place = { bsk: 'bigint', bdomain: 'text' };
  const business = { bdate_from: table.businessTime, bdate_to: table.businessTime };
  const technical = { tdate_from: 'timestamp', tdate_to: 'timestamp' };
  const runs = { opened_run: 'integer', closed_run: 'integer', stated_run: 'integer' };
  const ofDimension = { version_key: 'text', is_current: 'boolean' };
  const inDimension = namesBeside(
    Object.keys(ofDimension),
    Object.keys(own).map((name) => ({ name })),
  );
  const renamed = Object.fromEntries(Object.values(own).map((type, index) => [inDimension[index], type]));
  return {
    '': { ...place, ...own },
    _ta: { ...place, ...business, ...own },
    _dr: { ...place, ...business, ...technical, ...runs, ...own },
    _dim: { ...ofDimension, ...place, ...business, ...renamed },
  };
}

const tablesSchema = z.array(
  z.custom<Table>((given) => Array.isArray((given as Table)?.columns), 'expected a table from defineTable'),
);

/**
 * The PSB and PSV views of these tables, as existing views of Drizzle. `prefix` is the warehouse's.
 *
 * @example
 * const { psv } = drizzleViews([staff]);
 * await drizzle.select().from(psv.staff).where(eq(psv.staff.region, 'North'));
 */
export function drizzleViews<T extends Table>(
  tables: readonly T[],
  options?: { readonly prefix?: string | undefined },
): DrizzleViews<T>;
export function drizzleViews(tables: readonly Table[], options: object = {}): object {
  checkInput(tablesSchema, tables, 'The tables of drizzleViews()');
  const { prefix } = checkInput(
    z.strictObject({ prefix: prefixOption }),
    options,
    'The options of drizzleViews()',
  );
  function viewsIn(layer: ViewLayer): object {
    const schema = new PgSchema(schemaName(prefix, layer));
    const views = tables.flatMap((table) =>
      Object.entries(columnsBySuffix(table)).flatMap(([suffix, types]) => {
        // A table with the name of another's dimension keeps that name.
        if (suffix === '_dim' && tables.some(({ name }) => name === table.name + suffix)) return [];
        const columns = Object.entries(types).map(([name, type]) => [name, builders[type](name)]);
        return [
          [table.name + suffix, schema.view(table.name + suffix, Object.fromEntries(columns)).existing()],
        ];
      }),
    );
    return Object.fromEntries(views);
  }
  return { psb: viewsIn('psb'), psv: viewsIn('psv') };
}
