import { RedError } from '@red/core';
import { type DomainDefinition, maxUidOf } from './domain-definition.js';

/** A `Map` will do. `position` is the key's index in the call, for a store that has hashed them all beforehand. */
export interface KnownKeys {
  get(key: string, position: number): number | undefined;
  set(key: string, uid: number, position: number): void;
}

interface Numbering {
  /** One for each key asked for. */
  readonly uids: number[];
  /** The new keys, each once. Their UIDs follow the last one without a gap. */
  readonly added: string[];
}

/**
 * Gives the next numbers to the keys that `known` lacks, in the order in which they first appear, and enters them
 * there. If they do not all fit, none gets a number.
 */
export function numberKeys(
  domain: DomainDefinition,
  keys: readonly string[],
  known: KnownKeys,
  lastUid: number,
): Numbering {
  const left = maxUidOf(domain) - lastUid;
  const isNew = (key: string, position: number): boolean => known.get(key, position) === undefined;
  if (keys.length > left && new Set(keys.filter(isNew)).size > left) throw exhausted(domain);

  const added: string[] = [];
  const uids = keys.map((key, position) => {
    let uid = known.get(key, position);
    if (uid === undefined) {
      uid = lastUid + added.push(key);
      known.set(key, uid, position);
    }
    return uid;
  });
  return { uids, added };
}

function exhausted(domain: DomainDefinition): RedError {
  return new RedError(
    'KEY_DOMAIN_EXHAUSTED',
    `The key domain "${domain.name}" has too few UIDs left for the new keys: it ends at ` +
      `${maxUidOf(domain)}. No key was added, and known keys still resolve. Put new keys in another domain` +
      `${domain.bytes === 4 ? ', with 8 bytes' : ''}.`,
    { details: { domain: domain.name } },
  );
}
