import { type Database, RedError, type Transaction } from '@red/core';
import { isErasedName } from '../model/erased-keys.js';
import { keyNames, openKeyEraser } from '../transaction/key-eraser.js';
import { writeKeyMap } from '../transaction/open-key-map.js';

/** The name under which an alias is stored: its digest if the key is erased, otherwise the alias itself. */
async function storedAlias(tx: Transaction, domain: string, alias: string, uid: number): Promise<string> {
  const names = (await keyNames(tx, domain).of([uid])).get(uid) ?? [];
  if (!names.some(isErasedName)) return alias;
  const eraser = await openKeyEraser(tx, domain);
  // After an erasure was lifted, the key map has the plain name again, beside its digest.
  const isLifted = names.some((name) => !isErasedName(name) && names.includes(eraser.erasedName(name)));
  return isLifted ? alias : eraser.erasedName(alias);
}

/** Takes encoded keys, and gives their common UID. */
export function addAlias(db: Database, domain: string, alias: string, key: string): Promise<number> {
  return writeKeyMap(db, domain, async (map, tx) => {
    const [uid, present] = await map.uidsOf([key, alias]);
    if (uid === undefined) {
      throw new RedError(
        'UNKNOWN_KEY',
        `The key domain "${domain}" does not know the key that is to get an alias. Nothing was changed. ` +
          'Resolve that key first.',
        { details: { domain } },
      );
    }
    if (present !== undefined && present !== uid) {
      throw new RedError(
        'KEY_CONFLICT',
        `The alias has a UID of its own in the key domain "${domain}", and keeps it. Nothing was changed. ` +
          'Declare an alias before the new name is first resolved.',
        { details: { domain } },
      );
    }
    if (present === undefined) await map.addAlias([await storedAlias(tx, domain, alias, uid), uid]);
    return uid;
  });
}
