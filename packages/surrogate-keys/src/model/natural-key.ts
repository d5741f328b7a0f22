import { encodeFields, RedError } from '@red/core';
import { decodeFields, encodeField, isStorable } from '@red/core/internal';
import { keyLimits } from './key-limits.js';

/** A simple key, or one part of a composite key. A whole number stands for its text: `7` and `'7'` are one key. */
export type KeyPart = string | number | bigint;

/** A key as callers give it. A composite key is an array, and may hold NULLs. `'a'` and `['a']` are one key. */
export type NaturalKey = KeyPart | readonly (KeyPart | null)[];

/** A key as it comes back: text, or for a composite key an array. */
export type StoredKey = string | (string | null)[];

/** `position` is the key's index in the call. Errors name that, and never the key. */
export function encodeKey(key: NaturalKey, position: number): string {
  const encoded = Array.isArray(key) ? encodeParts(key, position) : encodeField(textOf(key, position));
  if (encoded.length > keyLimits.keyLength) throw tooLong(position);
  return encoded;
}

function tooLong(position: number): RedError {
  return new RedError(
    'LIMIT_EXCEEDED',
    `The key at index ${position} is longer than ${keyLimits.keyLength} characters. Nothing was changed. ` +
      'Use a digest of it as the key.',
    { details: { index: position } },
  );
}

export function decodeKey(encoded: string): StoredKey {
  const parts = decodeFields(encoded);
  return parts.length === 1 ? (parts[0] ?? parts) : parts;
}

function encodeParts(parts: readonly unknown[], position: number): string {
  if (parts.length === 0) throw invalidKey(position, 'has no parts');
  return encodeFields(Array.from(parts, (part) => (part === null ? null : textOf(part, position))));
}

function textOf(part: unknown, position: number): string {
  if (typeof part === 'string') {
    // Escaping a huge text would take many times its memory.
    if (part.length > keyLimits.keyLength) throw tooLong(position);
    if (isStorable(part)) return part;
    throw invalidKey(position, 'holds a NUL character or half a surrogate pair, which cannot be stored');
  }
  if (typeof part === 'bigint' || Number.isSafeInteger(part)) return String(part);
  throw invalidKey(position, 'is not text, an exact whole number, or an array of those and nulls');
}

export function invalidKey(position: number, problem: string): RedError {
  return new RedError(
    'INVALID_KEY',
    `The key at index ${position} ${problem}. Nothing was changed. Correct it or leave it out.`,
    { details: { index: position } },
  );
}
