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
export const nameSchema = z.string().superRefine((given, context) => {
  const problem = identifierProblem(given);
  if (problem) context.addIssue(problem);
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

const numberTypes: readonly ValueType[] = ['integer', 'bigint', 'numeric', 'double'];
const plainNumber = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;

/** A load reads more ways of writing a number, such as `1,5`. Here a wrong guess would show somebody else's rows. */
function mayFit(type: ValueType, value: unknown): boolean {
  if (typeof value === 'string')
    return numberTypes.includes(type) ? plainNumber.test(value) : isStorable(value);
  return Number.isFinite(value) || typeof value === 'bigint' || typeof value === 'boolean' || isDate(value);
}

/** The stored texts of those values of an attribute that fit the type. A timestamp without an offset is in UTC. */
export function attributeValues(attributes: Attributes, name: string, type: ValueType): string[] {
  const given = Object.hasOwn(attributes, name) ? [attributes[name]].flat() : [];
  const texts = given
    .filter((value) => mayFit(type, value))
    .map((value) => readValue(type, value, { timeZone: 'UTC' }));
  return [...new Set(texts.filter((text) => typeof text === 'string'))];
}

/**
 * The reader as `psa.reader_rights` takes it: `{ roles, attributes: { tenant: { text: ['7'], integer: ['7'] } } }`. Each
 * attribute has its values under those of the `types` that they fit, so that no cast in SQL can fail.
 */
export function readerJson({ roles, attributes }: CheckedReader, types: readonly ValueType[]): string {
  const typed = (name: string): object => {
    const lists = [...new Set(types)].map((type) => [type, attributeValues(attributes, name, type)] as const);
    return Object.fromEntries(lists.filter(([, values]) => values.length > 0));
  };
  const names = Object.keys(attributes).filter(isStorable);
  return JSON.stringify({ roles, attributes: Object.fromEntries(names.map((name) => [name, typed(name)])) });
}

/** The reader of options that have the key `reader`. Its value may be missing, and that reader sees nothing. */
export function readerIn(options: { readonly reader?: Reader }): CheckedReader | undefined {
  return 'reader' in options ? checkReader(options.reader) : undefined;
}
