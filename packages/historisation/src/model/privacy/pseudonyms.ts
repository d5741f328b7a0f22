import type { ValueType } from '@red/core';
import { nullField } from '@red/core/internal';

// A pseudonym is cut from a keyed digest to fit its column, and lies where real keys hardly do.

const textPrefix = 'erased:';
const uuidPrefix = 'e7a5ed00-0000-';
const nearest = 2n ** 30n;

function earlyDay(digest: string): string {
  const day = Number.parseInt(digest.slice(0, 10), 16) % 290_000;
  return new Date(Date.parse('0200-01-01') + day * 86_400_000).toISOString().slice(0, 10);
}

/** The encoded field that stands in for a part of a key. NULL and booleans single nobody out, and stay. */
export function pseudonymOf(type: ValueType, field: string, digest: string): string {
  if (field === nullField || type === 'boolean') return field;
  if (type === 'text') return textPrefix + digest.slice(0, 32);
  if (type === 'uuid') return uuidPrefix + digest.slice(0, 20).replace(/(.{4})(.{4})/, '$1-$2-');
  if (type === 'date') return earlyDay(digest);
  if (type === 'timestamp') return `${earlyDay(digest)} 00:00:00+00`;
  // A reference to a bigint may be an integer.
  return String(-nearest - (BigInt(`0x${digest.slice(0, 16)}`) % nearest));
}

export function isPseudonym(type: ValueType, field: string): boolean {
  if (type === 'text') return field.startsWith(textPrefix);
  if (type === 'uuid') return field.startsWith(uuidPrefix);
  if (type === 'date' || type === 'timestamp') return field.startsWith('0');
  return Number(field) <= -nearest;
}
