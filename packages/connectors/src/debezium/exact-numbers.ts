import { isRecord } from '../json/json-record.js';
import { Unreadable } from './unreadable.js';

export type Fields = Record<string, unknown>;

/** True for an object with fields, also one of a class or of another realm, as a client or a decoder may give. */
export function hasFields(value: unknown): value is Fields {
  if (isRecord(value)) return true;
  return Object.prototype.toString.call(value) === '[object Object]' && !isLossless(value);
}

export function isLossless(value: unknown): boolean {
  return typeof value === 'object' && value !== null && 'isLosslessNumber' in value;
}

export function isNumber(value: unknown): boolean {
  return typeof value === 'number' || typeof value === 'bigint' || isLossless(value);
}

export function mayBeRounded(value: unknown): boolean {
  return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/** A whole number of up to 64 bits, from a number or from its digits. */
export function wholeNumber(value: unknown): bigint {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (mayBeRounded(value))
    throw new Unreadable("has a number past 2^53, which may be rounded; pass the event's text or bytes");
  const digits = typeof value === 'string' || isNumber(value) ? String(value) : '';
  if (!/^-?\d{1,20}$/.test(digits)) throw new Unreadable('is not the whole number that its encoding needs');
  return BigInt(digits);
}
