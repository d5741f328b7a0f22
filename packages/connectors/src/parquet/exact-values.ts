import {
  canonicalJson,
  dayText,
  parseJson,
  repeatsProperty,
  timestampText,
  timeText,
} from '@red/core/internal';
import type { ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import { decimalText, signedInteger } from '../values/decimal-text.js';
import { geometryOf } from '../values/geometry-value.js';
import { bytesAsText, shortestFloat } from '../values/postgres-text.js';

// The library turns decimals into doubles and times into Dates, which lose digits. So RED asks it for the raw
// integers, and converts those to text here.

export type Convert = (raw: unknown) => unknown;
type Struct = Readonly<Record<string, unknown>>;

const unchanged: Convert = (raw) => raw;
const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const textOf = (bytes: Uint8Array): string => bytes && utf8.decode(bytes);

export const parsers: Partial<ParquetParsers> = {
  stringFromBytes: textOf,
  jsonFromBytes: textOf,
  dateFromDays: dayText,
  // Only the legacy type INT96 reaches this parser.
  timestampFromNanoseconds: (count) => `${timestampText(count, 9)}Z`,
};

const decimalsOfUnit: Readonly<Record<string, number>> = { MILLIS: 3, MICROS: 6, NANOS: 9 };

function annotation({ logical_type, converted_type }: SchemaElement): string | undefined {
  return logical_type?.type ?? converted_type?.replace(/_(?:MILLIS|MICROS)$/, '');
}

const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED';

export function isUnsupported({ element, children }: SchemaTree): boolean {
  return ['VARIANT', 'BSON', 'INTERVAL'].includes(annotation(element) ?? '') || children.some(isUnsupported);
}

/** Changes a column's annotation so that the library gives raw values, and decodes bytes only where they are text. */
export function withRawValues(element: SchemaElement, binary: 'text' | 'hex'): SchemaElement {
  const kind = annotation(element);
  const isText = kind === 'ENUM' || (!kind && element.type === 'BYTE_ARRAY' && binary === 'text');
  if (isText) return { ...element, converted_type: 'UTF8' };
  if (kind === 'DATE' || kind === 'JSON') return { ...element, converted_type: kind };
  // The library would use a map's raw keys as property names, and it misreads legacy lists. Without annotation, both are structs.
  if (!/^(?:DECIMAL|TIMESTAMP|TIME|GEOMETRY|LIST|MAP)$/.test(kind ?? '')) return element;
  return { ...element, converted_type: undefined, logical_type: undefined };
}

/** Undefined where the library's value is exact already. */
export function columnConverter(column: SchemaTree): Convert | undefined {
  return column.children.length === 0 && !isRepeated(column)
    ? leafConverter(column.element)
    : nestedConverter(column);
}

function leafConverter(element: SchemaElement): Convert | undefined {
  const { type, logical_type: logical, converted_type: converted } = element;
  const kind = annotation(element);
  if (kind === 'DECIMAL') {
    const scale = logical?.type === 'DECIMAL' ? logical.scale : (element.scale ?? 0);
    return (raw) => decimalText(raw instanceof Uint8Array ? signedInteger(raw) : (raw as bigint), scale);
  }
  if (kind === 'TIMESTAMP' || kind === 'TIME') {
    const modern = logical?.type === 'TIMESTAMP' || logical?.type === 'TIME' ? logical : undefined;
    const decimals = decimalsOfUnit[modern?.unit ?? converted?.slice(-6) ?? ''] as number;
    if (kind === 'TIME') return (raw) => timeText(Number(raw), decimals);
    // Without Z it is a wall-clock time, which a load reads in the source's or the table's zone.
    const zone = (modern?.isAdjustedToUTC ?? true) ? 'Z' : '';
    return (raw) => timestampText(raw as bigint, decimals) + zone;
  }
  if (logical?.type === 'GEOMETRY') return (raw) => geometryOf(raw as Uint8Array, logical.crs);
  if (type === 'INT64') return String;
  if (type === 'FLOAT') return (raw) => shortestFloat(raw as number);
  if (!kind && type?.endsWith('BYTE_ARRAY'))
    return (raw) => (raw instanceof Uint8Array ? bytesAsText(raw) : raw);
  return undefined;
}

/** Within lists, maps and structs, numbers stay numbers. */
function nestedConverter(node: SchemaTree): Convert {
  const one = node.children.length === 0 ? nestedLeafConverter(node.element) : groupConverter(node);
  const orNull: Convert = (raw) => {
    if (raw === undefined) throw new Error('A dictionary lacks an entry');
    return raw === null ? null : one(raw);
  };
  return isRepeated(node) ? (raw) => Array.from(raw as unknown[], orNull) : orNull;
}

function nestedLeafConverter(element: SchemaElement): Convert {
  const leaf = leafConverter(element) ?? unchanged;
  const kind = annotation(element) ?? '';
  const isJson = /^(?:DECIMAL|JSON)$/.test(kind) || (element.type === 'INT64' && !kind.startsWith('TIME'));
  return isJson ? (raw) => nestedJson(leaf(raw) as string) : leaf;
}

function nestedJson(text: string): unknown {
  const value = parseJson(text);
  if (repeatsProperty(text, value))
    throw new Error('JSON in it has one property twice, with different values');
  return value;
}

function groupConverter({ element, children }: SchemaTree): Convert {
  const kind = annotation(element) ?? '';
  const [first] = children as [SchemaTree];
  const isMap = kind.startsWith('MAP') && first.children.length === 2;
  if (children.length === 1 && isRepeated(first) && (isMap || kind === 'LIST')) {
    const convert = isMap ? mapConverter(first) : listConverter(first, element.name);
    return (raw) => convert((raw as Struct)[first.element.name]);
  }
  const members = children.map((child) => [child.element.name, nestedConverter(child)] as const);
  return (raw) =>
    Object.fromEntries(members.map(([name, convert]) => [name, convert((raw as Struct)[name])]));
}

/** Normally the repeated group wraps each item. In a legacy list, by Parquet's compatibility rules, it is the item itself. */
function listConverter(repeated: SchemaTree, listName: string): Convert {
  const [item, other] = repeated.children;
  if (!item || other || isRepeated(item) || ['array', `${listName}_tuple`].includes(repeated.element.name))
    return nestedConverter(repeated);
  const convert = nestedConverter(item);
  return (wrappers) => (wrappers as Struct[]).map((wrapper) => convert(wrapper[item.element.name]));
}

/** Converts a list of pairs to an object. If a key repeats, its last value counts, as Parquet specifies. */
function mapConverter({ children }: SchemaTree): Convert {
  const [key, value] = children as [SchemaTree, SchemaTree];
  const convertKey = columnConverter(key) ?? unchanged;
  const convertValue = nestedConverter(value);
  const entryOf = (pair: Struct): [string, unknown] => [
    keyText(convertKey(pair[key.element.name])),
    convertValue(pair[value.element.name]),
  ];
  return (pairs) => Object.fromEntries((pairs as Struct[]).map(entryOf));
}

function keyText(key: unknown): string {
  if (typeof key !== 'object') return String(key);
  const json = canonicalJson(key);
  if (typeof json !== 'string') throw new Error('A key of a map cannot be written as JSON');
  return json;
}
