import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { secretOf } from './domain-catalogue.js';
import { domainObjects, indexEntry } from './map-table.js';

/** Expressions with which a caller's own statement finds a key, and so spares a round trip. */
interface UidLookup {
  /** The UID of a key made by `encodeFields`, or NULL. */
  of(key: string): Fragment;
  /** Where this is true, a key that was not found may be an erased one, which only `lookupEncodedKeys` finds. */
  readonly hasErased: Fragment;
}

export function uidLookup(db: SqlDatabase, domain: string): UidLookup {
  const { map } = domainObjects(db, domain);
  return {
    of: (key) => sql`(select uid from ${map} where key = ${indexEntry(key)})`,
    hasErased: sql`(${secretOf(db, domain)} is not null)`,
  };
}
