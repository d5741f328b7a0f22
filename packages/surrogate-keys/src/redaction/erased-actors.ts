import type { Transaction } from '@red/core';
import { encodeField } from '@red/core/internal';
import { ensureKeyDomain } from '../transaction/ensure-key-domain.js';
import { keyNames, openKeyEraser } from '../transaction/key-eraser.js';
import { lookupEncodedKeys } from '../transaction/open-key-map.js';

/** The key domain that has the pseudonym of each erased actor, with the digests of their user names as aliases. */
export const actorDomain = 'adm.actor';

/** By pseudonym, the names that a person has as a user. */
export type ActorNames = ReadonlyMap<string, readonly string[]>;

export function ensureActorDomain(tx: Transaction): Promise<void> {
  return ensureKeyDomain(tx, { name: actorDomain, bytes: 8 });
}

/** From now on, an `erased` user is stored under the pseudonym. A `lifted` one is stored under their name again. */
export async function setActors(
  tx: Transaction,
  actors: ActorNames,
  state: 'erased' | 'lifted',
): Promise<void> {
  if (actors.size === 0) return;
  await ensureActorDomain(tx);
  const eraser = await openKeyEraser(tx, actorDomain);
  const uids = await eraser.resolve([...actors.keys()]);
  const present = await keyNames(tx, actorDomain).of(uids);
  const digests = [...actors.values()].flat().map((name) => eraser.erasedName(encodeField(name)));
  const holders = await lookupEncodedKeys(tx, actorDomain, digests);
  const holderOf = new Map(digests.map((digest, index) => [digest, holders[index]]));

  const next = new Map<number, string[]>();
  for (const [index, [pseudonym, names]] of [...actors].entries()) {
    const uid = uids[index] as number;
    const aliases = names.map(encodeField).flatMap((name) => {
      const digest = eraser.erasedName(name);
      // A name stays with the first person who was erased under it.
      if ((holderOf.get(digest) ?? uid) !== uid) return [];
      holderOf.set(digest, uid);
      if (state === 'erased') return digest;
      return present.get(uid)?.includes(digest) ? name : [];
    });
    next.set(uid, [...new Set([pseudonym, ...aliases])]);
  }
  await eraser.rename(next);
}
