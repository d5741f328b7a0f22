import type { Transaction } from '@red/core';
import { encodeField, isStorable } from '@red/core/internal';
import { keyNames, openKeyEraser } from '../transaction/key-eraser.js';
import { lookupEncodedKeys } from '../transaction/open-key-map.js';
import { readableDomains } from './erased-in-text.js';
import type { SearchedTable } from './redact-columns.js';
import type { Redactor } from './redactor.js';

/** False for RED's own domains: a table's keys are erased with its rows, and codes are names. */
export function isUsersDomain(name: string): boolean {
  return !name.startsWith('table:') && !name.startsWith('adm.');
}

/** The UIDs of those of these encoded keys that a domain has in plain text. None if the domain does not exist. */
export async function plainKeysAmong(
  tx: Transaction,
  domain: string,
  keys: readonly string[],
): Promise<Map<string, number>> {
  if (!(await readableDomains(tx)).some(({ name }) => name === domain)) return new Map();
  return findPlainKeys(tx, domain, keys);
}

async function findPlainKeys(
  tx: Transaction,
  domain: string,
  keys: readonly string[],
): Promise<Map<string, number>> {
  const uids = await lookupEncodedKeys(tx, domain, keys);
  const names = await keyNames(tx, domain).of(uids.filter((uid) => uid !== undefined));
  const pairs = keys.map((key, index): [string, number] => [key, uids[index] ?? 0]);
  return new Map(pairs.filter(([key, uid]) => names.get(uid)?.includes(key)));
}

/** Gives the keys of these UIDs a pseudonym. They and their aliases still resolve to the UID, through their digests. */
export async function eraseUids(
  tx: Transaction,
  domain: string,
  uids: readonly number[],
): Promise<SearchedTable[]> {
  if (uids.length === 0) return [];
  const eraser = await openKeyEraser(tx, domain);
  const map = keyNames(tx, domain);
  const pseudonymOf = (key: string): string => `erased:${eraser.erasedName(key).slice(2, 34)}`;
  const named = [...(await map.of(uids))];
  await eraser.rename(new Map(named.map(([uid, [key = '']]) => [uid, [pseudonymOf(key)]])));
  return map.relation ? [{ relation: map.relation, changed: true }] : [];
}

/** Erases those of `texts` that name a person from every key domain of the application's. */
export async function eraseFromDomains(
  tx: Transaction,
  texts: readonly string[],
  redactor: Redactor,
): Promise<SearchedTable[]> {
  const changed: SearchedTable[] = [];
  const textOf = new Map(texts.filter(isStorable).map((text) => [encodeField(text), text]));
  for (const { name } of (await readableDomains(tx)).filter((domain) => isUsersDomain(domain.name))) {
    const found = [...(await findPlainKeys(tx, name, [...textOf.keys()]))];
    const naming = found.filter(([key]) => redactor.names(textOf.get(key) as string, 'shared', name));
    changed.push(...(await eraseUids(tx, name, [...new Set(naming.map(([, uid]) => uid))])));
  }
  return changed;
}
