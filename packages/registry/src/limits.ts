import { RedError } from '@red/core';

/** Input beyond a limit fails with `LIMIT_EXCEEDED`. */
export const registryLimits = {
  /** The size of an indexed name: a label, a category or a code. Two such names fit in one index entry. */
  nameBytes: 1_000,
  parameters: 1_000,
  dependencies: 100_000,
  /** The size of a log entry as JSON. */
  logEntryBytes: 1024 * 1024,
  /** Codes, match codes or associations in one call. */
  itemsPerCall: 100_000,
  /** Match codes for one source value; the search for ambiguity compares them in pairs. */
  contextsPerValue: 1_000,
} as const;

export function checkLimit(limit: keyof typeof registryLimits, size: number, subject: string): void {
  const max = registryLimits[limit];
  if (size <= max) return;
  throw new RedError('LIMIT_EXCEEDED', `${subject}: ${size}, and the limit is ${max}. Nothing was changed.`, {
    details: { limit, most: max },
  });
}

export function checkNameLength(name: string | undefined, subject: string): void {
  checkLimit('nameBytes', Buffer.byteLength(name ?? ''), `Too many bytes in ${subject}`);
}
