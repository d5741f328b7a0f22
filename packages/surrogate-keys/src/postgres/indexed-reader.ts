import { type Fragment, type SqlDatabase, type SqlQueries, sql } from '@red/core';
import { withErased } from '../model/erased-keys.js';
import type { Found, KeyMapReader } from '../model/key-map.js';
import { parseSecret, secretOf } from './domain-catalogue.js';
import { type DomainObjects, domainObjects, entryLines } from './map-table.js';

/** Keys go as one text and UIDs come as one text, which spares both sides the cost of arrays and rows. */
export function findUids(db: SqlDatabase, { mapClass }: DomainObjects, keys: readonly string[]): Fragment {
  return sql`${db.name('adm', 'find_uids')}(${mapClass}, ${entryLines(keys)}, ${keys.length})`;
}

/** 0 stands for an unknown key. */
export function parseUids(list: string | null | undefined): number[] {
  return JSON.parse(`[${list ?? ''}]`);
}

/** Reads a map that has no indexes yet. Its table has no rows, but may have many that were rolled back. */
export const emptyReader: KeyMapReader = {
  uidsOf: async (keys) => keys.map(() => undefined),
  keysOf: async (uids) => uids.map(() => undefined),
};

/** Reads a map that has its indexes. Each call is one statement, so it needs no transaction. */
export function indexedReader(
  db: SqlDatabase,
  queries: SqlQueries,
  domain: string,
  writing: boolean = false,
): KeyMapReader {
  const objects = domainObjects(db, domain);
  const ask = async (keys: readonly string[]): Promise<{ uids: Found; erasure?: string | null }> => {
    const [found] = await queries.query(
      sql`select uids, ${secretOf(db, domain)} as erasure from ${findUids(db, objects, keys)}`,
    );
    return { uids: parseUids(found?.uids).map((uid) => uid || undefined), erasure: found?.erasure };
  };
  const find = async (names: readonly string[]): Promise<Found> => (await ask(names)).uids;
  return {
    uidsOf: async (keys) => {
      if (keys.length === 0) return [];
      const { uids, erasure } = await ask(keys);
      return withErased(keys, uids, { db, domain, stored: parseSecret(erasure), writing, find });
    },
    keysOf: async (uids) => {
      const rows = await queries.query<{ uid: string; natural_key: string }>(sql`
        select uid, natural_key from ${db.name('adm', 'find_natural_keys')}(${objects.mapClass}, ${uids})`);
      const keyByUid = new Map(rows.map((row) => [Number(row.uid), row.natural_key]));
      return uids.map((uid) => keyByUid.get(uid));
    },
  };
}
