import type { ValueType } from '@red/core';
import { nullField } from '@red/core/internal';

// A pseudonym is a part of a keyed digest, in the type of its column. It lies in a range that real keys hardly use:
// numbers below -2^30, dates before the year 1000, and text or UUIDs with a fixed prefix.

const textPrefix = 'erased:';
const uuidPrefix = 'e7a5ed00-0000-';
const numberOffset = 2n ** 30n;

function earlyDay(digest: string): string {
  const day = Number.parseInt(digest.slice(0, 10), 16) % 290_000;
  return new Date(Date.parse('0200-01-01') + day * 86_400_000).toISOString().slice(0, 10);
}

/** The encoded field that replaces one part of a key. NULL and booleans identify nobody, so they stay. */
export function pseudonymOf(type: ValueType, field: string, digest: string): string {
  if (field === nullField || type === 'boolean') return field;
  if (type === 'text') return textPrefix + digest.slice(0, 32);
  if (type === 'uuid') return uuidPrefix + digest.slice(0, 20).replace(/(.{4})(.{4})/, '$1-$2-');
  if (type === 'date') return earlyDay(digest);
  if (type === 'timestamp') return `${earlyDay(digest)} 00:00:00+00`;
  // It fits 32 bits, because an integer column may refer to a bigint key.
  return String(-numberOffset - (BigInt(`0x${digest.slice(0, 16)}`) % numberOffset));
}

export function isPseudonym(type: ValueType, field: string): boolean {
  if (type === 'text') return field.startsWith(textPrefix);
  if (type === 'uuid') return field.startsWith(uuidPrefix);
  if (type === 'date' || type === 'timestamp') return field.startsWith('0');
  return Number(field) <= -numberOffset;
}
