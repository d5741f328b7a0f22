import { RedError, type ValueType } from '@red/core';
import { checkInput, identifierProblem, isDate, isStorable, readValue } from '@red/core/internal';
import { z } from 'zod';

/** A value that a grant lists, or that an attribute of a reader has. */
export type ListedValue = string | number | bigint | boolean | Date;

/** What an application knows of its user, such as `{ tenant: 'T7', teams: [3, 4] }`. */
export type Attributes = Readonly<Record<string, ListedValue | readonly ListedValue[] | null | undefined>>;

/** A role, several whose rights add up, or roles with attributes. A reader without a role sees nothing. */
export type Reader =
  | string
  | readonly string[]
  | { readonly roles: readonly string[]; readonly attributes?: Attributes | undefined }
  | null
  | undefined;

export interface CheckedReader {
  readonly roles: readonly string[];
  readonly attributes: Attributes;
}

const maxAttributeValues = 100_000;

/** The name of a role, a table, a mart, a group or an attribute. */
export const nameSchema = z.string().refine((given) => !identifierProblem(given), {
  error: ({ input }) => identifierProblem(input as string),
});

const isPlainObject = (given: unknown): boolean =>
  Object.prototype.toString.call(given) === '[object Object]';

const readerSchema = z.strictObject({
  roles: z.array(nameSchema),
  attributes: z.custom<Attributes>(isPlainObject, 'must be an object').optional(),
});

/** The values of attributes are not checked: they come from a request, and a bad one only matches no row. */
export function checkReader(reader: Reader): CheckedReader {
  const given = isPlainObject(reader) ? reader : { roles: reader ? [reader].flat() : [] };
  const { roles, attributes = {} } = checkInput(readerSchema, given, 'The reader');
  let count = 0;
  for (const value of Object.values(attributes)) count += Array.isArray(value) ? value.length : 1;
  if (count <= maxAttributeValues) return { roles, attributes };
  throw new RedError(
    'LIMIT_EXCEEDED',
    `A reader's attributes have at most ${maxAttributeValues} values. Nothing was changed. Filter on a coarser column.`,
  );
}

const plainNumber = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const isoDate = /^\d{4}-\d\d-\d\d/;

/** A load reads more ways of writing a value, such as `1,5` or `yes`. Here a wrong guess would show somebody else's rows. */
const patterns: Partial<Record<ValueType, RegExp>> = {
  integer: plainNumber,
  bigint: plainNumber,
  numeric: plainNumber,
  double: plainNumber,
  boolean: /^(?:true|false)$/,
  date: isoDate,
  timestamp: isoDate,
  uuid: /^[\da-f-]{32,36}$/i,
};

function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return isStorable(value) ? value : undefined;
  if (isDate(value)) return value.toJSON() ?? undefined;
  const isExact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return isExact || typeof value === 'bigint' || typeof value === 'boolean' ? String(value) : undefined;
}

function textsOf(attributes: Attributes, name: string): string[] {
  const given = Object.hasOwn(attributes, name) ? attributes[name] : [];
  return (Array.isArray(given) ? given : [given]).map(textOf).filter((text) => text !== undefined);
}

function storedAs(type: ValueType, texts: readonly string[]): string[] {
  const pattern = patterns[type];
  const fitting = pattern ? texts.filter((text) => pattern.test(text)) : texts;
  const stored = fitting
    .map((text) => readValue(type, text, { timeZone: 'UTC' }))
    .filter((text) => typeof text === 'string');
  return stored.length > 1 ? [...new Set(stored)] : stored;
}

/** The stored texts of those values of an attribute that fit the type. A timestamp without an offset is in UTC. */
export function attributeValues(attributes: Attributes, name: string, type: ValueType): string[] {
  return storedAs(type, textsOf(attributes, name));
}

/**
 * The reader as `psa.reader_rights` takes it: `{ roles, attributes: { tenant: { text: ['7'], integer: ['7'] } } }`. Each
 * attribute has its values under those of the `types` that they fit, so that no cast in SQL can fail.
 */
export function readerJson({ roles, attributes }: CheckedReader, types: readonly ValueType[]): string {
  const typed = (name: string): object => {
    const texts = textsOf(attributes, name);
    const lists: Partial<Record<ValueType, string[]>> = {};
    for (const type of types) {
      const values = lists[type] ?? storedAs(type, texts);
      if (values.length > 0) lists[type] = values;
    }
    return lists;
  };
  const names = Object.keys(attributes).filter(isStorable);
  return JSON.stringify({ roles, attributes: Object.fromEntries(names.map((name) => [name, typed(name)])) });
}

/** The reader of options that have the key `reader`. Its value may be missing, and that reader sees nothing. */
export function readerIn(options: { readonly reader?: Reader }): CheckedReader | undefined {
  return 'reader' in options ? checkReader(options.reader) : undefined;
}
