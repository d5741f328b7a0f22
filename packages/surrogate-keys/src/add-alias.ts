import { type Database, RedError, transact } from '@red/core';
import { lockKeyMap } from './open-key-map.js';

/** Takes encoded keys, and gives their common UID. */
export function addAlias(db: Database, domain: string, alias: string, key: string): Promise<number> {
  return transact(
    db,
    async (tx) => {
      const map = await lockKeyMap(tx, domain);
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
      if (present === undefined) await map.addAlias([alias, uid]);
      await map.finish();
      return uid;
    },
    { restartable: true },
  );
}
