import { canonicalJson, parseJson } from '@red/core/internal';
import { z } from 'zod';
import {
  type EncodingOption,
  encodingOption,
  type FileOptions,
  fileOptionsShape,
  type ValueFormatOptions,
  valueFormatOptionsShape,
} from '../files/file-options.js';

export const repeatedProperty = {
  problem: 'has one property twice, with different values',
  advice: 'Remove the wrong one, or give each a name of its own',
};

export type JsonRow = Record<string, unknown>;

export interface JsonLinesOptions extends FileOptions, ValueFormatOptions, EncodingOption {}

export const jsonLinesOptionsSchema = z.strictObject({
  ...fileOptionsShape,
  ...valueFormatOptionsShape,
  encoding: encodingOption,
});

/** Not an array, and not a number that is kept as its digits. */
export function isRecord(value: unknown): value is JsonRow {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** A double holds up to fifteen digits exactly. */
export function jsonNumber(text: string): unknown {
  return /^[^eE]{1,15}$/.test(text) ? Number(text) : parseJson(text);
}

/** A load distrusts a JavaScript number past 2^53, but one from `parseJson` is exactly what the file says. */
export function fieldValue(value: unknown, nullMarker: string | undefined): unknown {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return BigInt(canonicalJson(value) as string);
  }
  return nullMarker !== undefined && value === nullMarker ? null : value;
}
