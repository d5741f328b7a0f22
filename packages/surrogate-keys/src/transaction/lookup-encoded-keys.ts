import type { Transaction } from '@red/core';
import { openKeyMap } from './open-key-map.js';

/** Finds keys made by `encodeFields`, with no lock and no write. An unknown domain knows no key. */
export async function lookupEncodedKeys(
  tx: Transaction,
  domain: string,
  keys: readonly string[],
): Promise<(number | undefined)[]> {
  const map = await openKeyMap(tx, domain);
  return map ? map.uidsOf(keys) : keys.map(() => undefined);
}
