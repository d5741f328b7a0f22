import { types } from 'node:util';

// Jest runs RED in a realm of its own, with its own `Date`, `Error` and `Object`. What Node's modules make, such as the
// dates of `fs.stat`, belongs to another one. So `instanceof` does not know it, and `isDeepStrictEqual` finds it different.

export function isDate(value: unknown): value is Date {
  if (value instanceof Date) return true;
  // The last check leaves JavaScript, which is too slow for every value of a load.
  return typeof value === 'object' && value !== null && 'getTime' in value && types.isDate(value);
}

export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

/** A deep copy of plain objects and arrays. That of `structuredClone` would belong to Node's realm. */
export function deepCopy<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return Array.from(value, deepCopy) as T;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, deepCopy(member)])) as T;
}
