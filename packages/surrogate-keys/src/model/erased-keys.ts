import type { Database } from '@red/core';
import { findSecret, keyedDigest, requireSecret, type StoredSecret } from './erasure-secret.js';
import { fillGaps } from './fill-gaps.js';
import type { Found } from './key-map.js';

/** The name under which an erased key stays in the map. No encoded key starts with `\!`. */
export function erasedName(secret: string, domain: string, key: string): string {
  return isErasedName(key) ? key : `\\!${keyedDigest(secret, `${domain}\n${key}`)}`;
}

export function isErasedName(name: string): boolean {
  return name.startsWith('\\!');
}

interface DigestLookup {
  readonly db: Database;
  readonly domain: string;
  /** Unset where the domain has no erased key. */
  readonly stored: StoredSecret | undefined;
  /** A writer must have the secret, or it would store an erased key again. A reader without it sees an unknown key. */
  readonly writing: boolean;
  find(names: readonly string[]): Promise<Found>;
}

/** Completes `found`: a key that was not found under its own name is looked up under its digest. */
export async function withErased(
  keys: readonly string[],
  found: Found,
  { db, domain, stored, writing, find }: DigestLookup,
): Promise<Found> {
  if (!stored || keys.every(isErasedName)) return found;
  return fillGaps(keys, found, async (unknown) => {
    const secret = (writing ? requireSecret : findSecret)(db, stored);
    return secret ? find(unknown.map((key) => erasedName(secret, domain, key))) : [];
  });
}
