import { canonicalJson, parseJson } from '@red/core/internal';

export const brokenJsonAdvice = 'Fetch it again, or fix it: JSON has no NaN, comments or trailing commas';

export const repeatedProperty = {
  problem: 'has one property twice, with different values',
  advice: 'Remove the wrong one, or give each a name of its own',
};

/** A record of a JSON file. A number keeps all its digits. */
export type JsonRow = Record<string, unknown>;

/** True for a plain object: not an array, and not a `LosslessNumber`. */
export function isRecord(value: unknown): value is JsonRow {
  return typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Parses a number exactly. A double is enough for up to fifteen digits. */
export function jsonNumber(text: string): unknown {
  return /^[^eE]{1,15}$/.test(text) ? Number(text) : parseJson(text);
}

/** A load rejects a number past 2^53, which may be rounded. One from `parseJson` is exact, so it becomes a bigint. */
export function fieldValue(value: unknown, nullMarker: string | undefined): unknown {
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return BigInt(canonicalJson(value) as string);
  }
  return nullMarker !== undefined && value === nullMarker ? null : value;
}
