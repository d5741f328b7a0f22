import { isStorable } from '@red/core/internal';
import { z } from 'zod';
import { keyLimits } from './key-limits.js';

/** A key domain: a named set of keys that has its own sequence of UIDs. */
export interface DomainDefinition {
  readonly name: string;
  /** The width of a UID: `integer` or `bigint` in Postgres. */
  readonly bytes: 4 | 8;
}

export const definitionSchema = z.strictObject({
  name: z
    .string()
    .min(1)
    .max(keyLimits.domainNameLength)
    .refine(isStorable, 'holds a character that cannot be stored'),
  bytes: z.literal([4, 8]),
});

/** UIDs are JavaScript numbers, so an 8-byte domain ends where those stop being exact. */
export function maxUidOf({ bytes }: DomainDefinition): number {
  return bytes === 4 ? 2 ** 31 - 1 : Number.MAX_SAFE_INTEGER;
}

/** The name of the lock that every writer of the domain holds until its transaction ends. */
export function keyDomainLock(domain: string): string {
  return `key-domain:${domain}`;
}
