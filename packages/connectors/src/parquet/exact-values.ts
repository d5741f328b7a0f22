import { parseJson } from '@red/core';
import type { ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import { dayText, timestampText, timeText } from '../files/time-text.js';
import { shortestFloat } from '../shortest-float.js';

// The library turns decimals into doubles and times into Dates, which lose digits. So it is asked for their raw
// integers, and those are written out here.

export type Convert = (raw: unknown) => unknown;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const textOf = (bytes: Uint8Array): string => bytes && utf8.decode(bytes);
const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');

export const parsers: Partial<ParquetParsers> = {
  stringFromBytes: textOf,
  jsonFromBytes: textOf,
  dateFromDays: dayText,
  // Only the old INT96 comes this way.
  timestampFromNanoseconds: (count) => `${timestampText(count, 9)}Z`,
};

const decimalsOfUnit: Readonly<Record<string, number>> = { MILLIS: 3, MICROS: 6, NANOS: 9 };

function annotation({ logical_type, converted_type }: SchemaElement): string | undefined {
  return logical_type?.type ?? converted_type?.replace(/_(?:MILLIS|MICROS)$/, '');
}

export function isUnsupported({ element, children }: SchemaTree): boolean {
  return ['VARIANT', 'BSON', 'INTERVAL'].includes(annotation(element) ?? '') || children.some(isUnsupported);
}

/** The element as the library is to see it. It is told to decode only what is marked as text. */
export function withRawValues(element: SchemaElement, binary: 'text' | 'hex'): SchemaElement {
  const kind = annotation(element);
  const isText = kind === 'ENUM' || (!kind && element.type === 'BYTE_ARRAY' && binary === 'text');
  if (isText) return { ...element, converted_type: 'UTF8' };
  if (kind === 'DATE' || kind === 'JSON') return { ...element, converted_type: kind };
  if (kind !== 'DECIMAL' && kind !== 'TIMESTAMP' && kind !== 'TIME') return element;
  return { ...element, converted_type: undefined, logical_type: undefined };
}

/** Undefined where the library's value is exact already. */
export function columnConverter(column: SchemaTree): Convert | undefined {
  const isFlat = column.children.length === 0 && column.element.repetition_type !== 'REPEATED';
  return isFlat ? leafConverter(column.element) : nestedConverter(column);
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
  if (type === 'INT64') return String;
  if (type === 'FLOAT') return (raw) => shortestFloat(raw as number);
  if (!kind && type?.endsWith('BYTE_ARRAY'))
    return (raw) => (raw instanceof Uint8Array ? `\\x${hexOf(raw)}` : raw);
  return undefined;
}

/** Follows the shapes that the library gives to lists, maps and structs. Within them, numbers stay numbers. */
function nestedConverter({ element, children }: SchemaTree, unwrap: boolean = false): Convert {
  const [first] = children;
  let one: Convert;
  if (!first) {
    const leaf = leafConverter(element) ?? ((raw: unknown): unknown => raw);
    const kind = annotation(element) ?? '';
    const isJson = /^(?:DECIMAL|JSON)$/.test(kind) || (element.type === 'INT64' && !kind.startsWith('TIME'));
    one = isJson ? (raw) => parseJson(leaf(raw) as string) : leaf;
  } else if (element.converted_type === 'MAP' && first.children[1]) {
    const value = nestedConverter(first.children[1]);
    one = (raw) => mapValues(raw as object, () => value);
  } else if (children.length === 1 && (unwrap || element.converted_type === 'LIST')) {
    one = nestedConverter(
      first,
      element.converted_type === 'LIST' && first.element.repetition_type === 'REPEATED',
    );
  } else {
    const members = new Map(children.map((child) => [child.element.name, nestedConverter(child)]));
    one = (raw) => mapValues(raw as object, (name) => members.get(name) as Convert);
  }
  const orNull: Convert = (raw) => (raw === null || raw === undefined ? null : one(raw));
  return element.repetition_type === 'REPEATED' ? (raw) => Array.from(raw as unknown[], orNull) : orNull;
}

function mapValues(object: object, converterOf: (name: string) => Convert): object {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, converterOf(name)(value)]));
}

function signedInteger(bytes: Uint8Array): bigint {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${hexOf(bytes)}`));
}

function decimalText(unscaled: bigint | number, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
