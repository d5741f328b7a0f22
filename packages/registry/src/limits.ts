import { RedError } from '@red/core';

/** Input past one of these is refused with `LIMIT_EXCEEDED`. */
export const registryLimits = {
  /** Of a name that is indexed: a label, a category, a code. Two of them fit one index entry. */
  nameBytes: 1_000,
  parameters: 1_000,
  dependencies: 100_000,
  /** Of a log entry, as JSON. */
  logEntryBytes: 1024 * 1024,
  /** Codes, match codes or associations in one call. */
  itemsPerCall: 100_000,
  /** Match codes for one source value; the search for ambiguity compares them in pairs. */
  contextsPerValue: 1_000,
} as const;

export function refuseBeyond(limit: keyof typeof registryLimits, size: number, subject: string): void {
  const most = registryLimits[limit];
  if (size <= most) return;
  throw new RedError(
    'LIMIT_EXCEEDED',
    `${subject}: ${size}, and the limit is ${most}. Nothing was changed.`,
    {
      details: { limit, most },
    },
  );
}

export function refuseLongName(name: string | undefined, subject: string): void {
  refuseBeyond('nameBytes', Buffer.byteLength(name ?? ''), `Too many bytes in ${subject}`);
}
