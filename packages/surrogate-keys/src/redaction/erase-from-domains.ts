import type { Transaction } from '@red/core';
import { encodeField, isStorable } from '@red/core/internal';
import { keyNames, openKeyEraser } from '../transaction/key-eraser.js';
import { lookupEncodedKeys } from '../transaction/open-key-map.js';
import { readableDomains } from './erased-in-text.js';
import type { SearchedTable } from './redact-columns.js';
import type { Redactor } from './redactor.js';

/**
 * Erases those of `keys` that name a person from the key domains that `isIncluded` accepts. Such a key gets a
 * pseudonym. It and its aliases still resolve to their UID, through their digests.
 */
export async function eraseFromDomains(
  tx: Transaction,
  keys: readonly string[],
  redactor: Redactor,
  isIncluded: (domain: string) => boolean,
): Promise<SearchedTable[]> {
  const changed: SearchedTable[] = [];
  const texts = keys.filter(isStorable);
  for (const { name } of (await readableDomains(tx)).filter((domain) => isIncluded(domain.name))) {
    const uids = await lookupEncodedKeys(tx, name, texts.map(encodeField));
    const naming = new Set(
      texts.filter((text, index) => uids[index] && redactor.names(text, 'shared', name)).map(encodeField),
    );
    const map = keyNames(tx, name);
    const found = await map.of(uids.filter((uid) => uid !== undefined));
    const named = [...found].filter(([, all]) => all.some((key) => naming.has(key)));
    if (named.length === 0) continue;
    const eraser = await openKeyEraser(tx, name);
    const pseudonymOf = (key: string): string => `erased:${eraser.erasedName(key).slice(2, 34)}`;
    await eraser.rename(new Map(named.map(([uid, [key = '']]) => [uid, [pseudonymOf(key)]])));
    if (map.relation) changed.push({ relation: map.relation, changed: true });
  }
  return changed;
}
