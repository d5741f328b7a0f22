import { parseDate } from './dates.js';
import { geometryToValue, parseGeometry } from './geometry.js';
import { jsonToValue, parseJsonText } from './json.js';
import {
  compareDoubles,
  compareNumerics,
  parseDouble,
  parseNumeric,
  wholeNumberParser,
  withoutScale,
} from './numbers.js';
import { invalid, type ParseError } from './parse-error.js';
import { parseTimestamp, timestampToIso } from './timestamps.js';
import type { ValueFormat } from './value-format.js';

export const valueTypes = [
  'text',
  'integer',
  'bigint',
  'numeric',
  'double',
  'boolean',
  'date',
  'timestamp',
  'uuid',
  'json',
  'geometry',
] as const;

/** The types that a column can have. */
export type ValueType = (typeof valueTypes)[number];

/** Values travel and are compared as *stored text*: what Postgres reads, and prints, for them. */
export interface Codec {
  readonly sqlType: string;
  parse(text: string, valueFormat: ValueFormat): string | ParseError;
  /** Gives one text for all stored texts of the same value, such as `10` for `10.0` and `10.00`. */
  readonly identity?: (stored: string) => string;
  toValue(stored: string): unknown;
  /** The order of Postgres, with text under the "C" collation. */
  compare(left: string, right: string): number;
}

/** Compares by code point, as Postgres does. JavaScript's `<` would put an emoji before U+E000 to U+FFFF. */
export function compareText(left: string, right: string): number {
  const length = Math.min(left.length, right.length);
  let index = 0;
  while (index < length && left.charCodeAt(index) === right.charCodeAt(index)) index++;
  return (left.codePointAt(index) ?? -1) - (right.codePointAt(index) ?? -1);
}

function parseText(text: string): string | ParseError {
  if (text.includes('\0')) return invalid('holds a NUL character, which Postgres cannot store');
  return text.isWellFormed() ? text : invalid('holds half a surrogate pair');
}

function parseBoolean(text: string): string | ParseError {
  if (text === 'true' || /^\s*(?:t|true|y|yes|on|1)\s*$/i.test(text)) return 't';
  if (text === 'false' || /^\s*(?:f|false|n|no|off|0)\s*$/i.test(text)) return 'f';
  return invalid('is not true, false, yes, no, 1 or 0');
}

function parseUuid(text: string): string | ParseError {
  const groups = /^\{?([\da-f]{8})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{4})-?([\da-f]{12})\}?$/.exec(
    text.trim().toLowerCase(),
  );
  return groups ? groups.slice(1).join('-') : invalid('is not a UUID');
}

const same = (stored: string): string => stored;

/** Unless `special` says otherwise, a value is returned as its stored text, and sorts as that does. */
function codec(sqlType: string, parse: Codec['parse'], special?: Partial<Codec>): Codec {
  return { sqlType, parse, toValue: same, compare: compareText, ...special };
}

export const codecs: Readonly<Record<ValueType, Codec>> = {
  text: codec('text', parseText),
  integer: codec('integer', wholeNumberParser(32), { toValue: Number, compare: compareNumerics }),
  bigint: codec('bigint', wholeNumberParser(64), { compare: compareNumerics }),
  numeric: codec('numeric', parseNumeric, { identity: withoutScale, compare: compareNumerics }),
  double: codec('double precision', parseDouble, {
    identity: (stored) => String(Number(stored)),
    toValue: Number,
    compare: compareDoubles,
  }),
  boolean: codec('boolean', parseBoolean, { toValue: (stored) => stored === 't' }),
  date: codec('date', parseDate),
  timestamp: codec('timestamptz', parseTimestamp, { toValue: timestampToIso }),
  uuid: codec('uuid', parseUuid),
  geometry: codec('geometry', parseGeometry, { toValue: geometryToValue }),
  json: codec('jsonb', parseJsonText, {
    identity: (stored) => parseJsonText(stored) as string,
    toValue: jsonToValue,
  }),
};
