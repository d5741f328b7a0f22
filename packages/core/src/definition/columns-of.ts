import { z } from 'zod';
import { RedError } from '../red-error.js';
import type { ValueType } from '../values/codecs.js';
import type { ColumnDefinition } from './column-definition.js';
import type { EachWithKnownSettings, WithKnownKeys } from './known-names.js';

type ColumnSettings = Partial<Omit<ColumnDefinition, 'check'>>;
type Schema = z.core.$ZodType;

/** The kinds of schema that wrap another, and keep its type of value. */
type Wrapper = 'optional' | 'nullable' | 'default' | 'prefault' | 'nonoptional' | 'readonly' | 'catch';

type Unwrapped<Field> = Field extends { _zod: { def: { type: Wrapper; innerType: infer Inner } } }
  ? Unwrapped<Inner>
  : Field;

/** `typeOf` for the compiler, which cannot tell `integer` from `double` and need not: both are numbers. */
type TypeOfField<Inner, Value = NonNullable<z.output<Inner>>> = Inner extends z.ZodISODate
  ? 'date'
  : Inner extends z.ZodISODateTime | z.ZodDate
    ? 'timestamp'
    : unknown extends z.output<Inner>
      ? 'json'
      : [Value] extends [string]
        ? 'text'
        : [Value] extends [number]
          ? 'integer' | 'double'
          : [Value] extends [bigint]
            ? 'bigint'
            : [Value] extends [boolean]
              ? 'boolean'
              : 'json';

type MayBeEmpty = { readonly optional: true } | { readonly nullable: true } | { readonly retired: true };

type InferredSettings<Field, Settings> = {
  readonly type: TypeOfField<Unwrapped<Field>>;
  readonly check: z.ZodType<z.output<Unwrapped<Field>>, z.output<Unwrapped<Field>>>;
  readonly optional: undefined extends z.output<Field> ? true : false;
  readonly nullable: null extends z.output<Field> ? true : false;
  readonly required: Settings extends MayBeEmpty
    ? false
    : [Extract<z.output<Field>, null | undefined>] extends [never]
      ? unknown extends z.output<Field>
        ? false
        : true
      : false;
};

type ColumnOfField<Field, Settings> = Omit<InferredSettings<Field, Settings>, keyof Settings> & Settings;

/**
 * The columns for a zod object, to pass to `defineTable`. Each field gives a column its type and its check, and says
 * whether it is required. `settings` adds what a schema cannot say.
 *
 * @example defineTable({ name: 'staff', key: ['id'], columns: columnsOf(Staff, { salary: { sensitive: true } }) });
 */
export function columnsOf<
  Shape extends z.core.$ZodShape,
  const Settings extends { readonly [Name in keyof Shape]?: ColumnSettings } = Record<never, never>,
>(
  schema: z.ZodObject<Shape, z.core.$ZodObjectConfig>,
  settings?: Settings &
    NoInfer<WithKnownKeys<Settings, keyof Shape> & EachWithKnownSettings<Settings, ColumnSettings>>,
): {
  [Name in keyof Shape]: ColumnOfField<Shape[Name], Name extends keyof Settings ? Settings[Name] : unknown>;
};
export function columnsOf(
  schema: z.ZodObject,
  settings: Readonly<Record<string, ColumnSettings | undefined>> = {},
): Record<string, ColumnDefinition> {
  if (schema?._zod?.def.type !== 'object') throw refused('it is not an object of zod 4');
  if (schema._zod.def.checks?.length)
    throw refused('it is refined as a whole, and RED checks single columns; pass z.object(schema.shape)');
  const given = new Map(Object.entries(settings));
  for (const name of given.keys())
    if (!Object.hasOwn(schema.shape, name))
      throw refused(`the settings name "${name}", which is not a field`);
  return Object.fromEntries(
    Object.entries(schema.shape).map(([name, field]) => [name, columnOf(name, field, given.get(name))]),
  );
}

function refused(problem: string): RedError {
  return new RedError('INVALID_DEFINITION', `The schema cannot give a table's columns: ${problem}.`);
}

function columnOf(name: string, field: Schema, settings: ColumnSettings = {}): ColumnDefinition {
  const { inner, ...presence } = unwrap(field);
  const inferred = typeOf(inner);
  if (!inferred) {
    const kind = inner._zod.def.type === 'pipe' ? 'transforms its values' : 'has no column type';
    throw refused(`the field "${name}" ${kind}; omit it, and declare that column beside the others`);
  }
  const column = { type: inferred, ...presence, ...settings };
  const check = checkOf(field, inner, column.type === inferred);
  return {
    required: !(column.optional || column.nullable || column.retired),
    ...column,
    ...(check && { check }),
  };
}

/** It goes by what the schema gives. So a field with a default is required: RED fills in no values. */
function unwrap(field: Schema): { inner: Schema; optional: boolean; nullable: boolean } {
  const { def } = (field as z.core.$ZodTypes)._zod;
  if (!('innerType' in def) || def.type === 'promise' || def.type === 'success') {
    const takesAnything = def.type === 'any' || def.type === 'unknown';
    const takesNull = def.type !== 'pipe' && (field._zod.values?.has(null) ?? unionTakesNull(field));
    return { inner: field, optional: takesAnything, nullable: takesAnything || takesNull };
  }
  const { inner, optional, nullable } = unwrap(def.innerType);
  const fillsIn = def.type === 'default' || def.type === 'prefault' || def.type === 'nonoptional';
  return {
    inner,
    optional: def.type === 'optional' || (optional && !fillsIn),
    nullable: def.type === 'nullable' || nullable,
  };
}

function unionTakesNull(schema: Schema): boolean {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === 'lazy') return unwrap(def.getter()).nullable;
  return def.type === 'union' && def.options.some((option) => unwrap(option).nullable);
}

const typeOfFormat: Readonly<Record<string, ValueType>> = {
  date: 'date',
  datetime: 'timestamp',
  uuid: 'uuid',
  guid: 'uuid',
};
const jsonKinds = ['object', 'array', 'tuple', 'record', 'intersection', 'lazy', 'any', 'unknown'];

function typeOf(schema: Schema): ValueType | undefined {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case 'string':
      return typeOfFormat[(def as { format?: string }).format ?? ''] ?? 'text';
    case 'template_literal':
      return 'text';
    case 'number': {
      const rules = [def, ...(def.checks ?? []).map((check) => check._zod.def)];
      return rules.some((rule) => 'format' in rule && /int/.test(String(rule.format))) ? 'integer' : 'double';
    }
    case 'boolean':
    case 'bigint':
      return def.type;
    case 'date':
      return 'timestamp';
    case 'enum':
    case 'literal':
      return commonType([...(schema._zod.values ?? [])].filter((value) => value !== null).map(typeOfValue));
    case 'union': {
      const options = def.options.map((option) => unwrap(option).inner);
      return commonType(options.filter((option) => option._zod.def.type !== 'null').map(typeOf));
    }
    default:
      return jsonKinds.includes(def.type) ? 'json' : undefined;
  }
}

function typeOfValue(value: unknown): ValueType | undefined {
  if (typeof value === 'number') return value === (value | 0) ? 'integer' : 'double';
  return typeof value === 'string' ? 'text' : typeof value === 'boolean' ? 'boolean' : undefined;
}

/** Values of different kinds have no common column: a `json` column would read a string as JSON text. */
function commonType(types: readonly (ValueType | undefined)[]): ValueType | undefined {
  if (types.every((type) => type === 'integer' || type === 'double') && types.includes('double'))
    return 'double';
  const [first] = types;
  const isPlain = first !== 'date' && first !== 'timestamp';
  return isPlain && types.every((type) => type === first) ? first : undefined;
}

/** A check gets a value as `read` gives it, which for these kinds of schema can be a string. */
const fromValue: Readonly<Record<string, (value: string) => unknown>> = {
  number: Number,
  bigint: (value) => (/^-?\d+$/.test(value) ? BigInt(value) : value),
  date: (value) => new Date(value),
};

/** Gives nothing where the column's type checks as much, because a table without checks loads faster. */
function checkOf(field: Schema, inner: Schema, hasOwnType: boolean): z.ZodType | undefined {
  const { type, checks = [], format } = inner._zod.def as z.core.$ZodTypeDef & { format?: string };
  const isPlain =
    ['boolean', 'bigint', 'date', 'any', 'unknown'].includes(type) ||
    (type === 'string' &&
      (format === undefined || (hasOwnType && (format === 'date' || format === 'datetime')))) ||
    (type === 'number' && hasOwnType && (format === 'safeint' || format === 'int32'));
  // A refinement may be on a wrapper too, as in `z.string().nullable().refine(…)`.
  const refined = wrappersOf(field).find((wrapper) => wrapper._zod.def.checks?.length);
  if (isPlain && checks.length === 0 && !refined) return undefined;
  const check = (refined ?? inner) as z.ZodType;
  const convert = fromValue[type];
  return convert ? z.preprocess(convert, check) : check;
}

function wrappersOf(field: Schema): Schema[] {
  const { def } = (field as z.core.$ZodTypes)._zod;
  return 'innerType' in def ? [field, ...wrappersOf(def.innerType)] : [];
}
