import { Decimal128, type Document, ObjectId } from 'mongodb';
import type { Position } from '../remote/position.js';

/** An ObjectId serves as a cursor through the time of its creation, which it begins with. */
export function cursorValue(value: unknown): unknown {
  const isObjectId = typeof value === 'string' && /^[\da-f]{24}$/.test(value);
  return isObjectId ? new ObjectId(value).getTimestamp().toISOString() : value;
}

/**
 * Conditions that leave out only documents that are known to be older. MongoDB compares only values of one type, so
 * `$gte` would silently drop documents where the field is missing, null or of another type.
 */
export function notOlderThan(field: string, { kind, at }: Position): Document[] {
  const bounds =
    kind === 'number'
      ? [Decimal128.fromString(String(at))]
      : [new Date(Number(at) * 1000), ObjectId.createFromTime(Math.max(0, Number(at)))];
  return bounds.map((bound) => ({ [field]: { $not: { $lt: bound } } }));
}
