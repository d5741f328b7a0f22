import type { SqlTransaction } from '@red/core';
import { sql } from '@red/core';
import type { TextRow } from '@red/core/internal';
import { raw, withLiterals } from '@red/core/internal';
import { erasedName } from '../model/erased-keys.js';
import type { StoredSecret } from '../model/erasure-secret.js';
import { findSecret, requireSecret } from '../model/erasure-secret.js';
import type { AddedKey } from '../model/key-map.js';
import { parseSecret, secretOf } from './domain-catalogue.js';
import { domainObjects, indexEntry } from './map-table.js';

/** Inserts a key into an indexed map, beside other transactions that do the same. */
export async function insertKey(tx: SqlTransaction, domain: string, key: string): Promise<AddedKey> {
  const { db } = tx;
  const { map, sequence, sequenceClass } = domainObjects(db, domain);
  // An erased key is stored under a digest. The statement checks the secret that was last seen, and else inserts nothing.
  const secrets = db.slot('surrogate-keys/secrets seen', () => new Map<string, string | null>(), {
    shared: true,
  });
  const next = raw(withLiterals(sql`nextval(${sequenceClass})`));
  const entry = indexEntry(key);
  for (;;) {
    const seen = secrets.get(domain) ?? null;
    const stored = parseSecret(seen);
    const secret = stored && findSecret(db, stored);
    const digest = secret ? erasedName(secret, domain, key) : null;
    // After its creation or a restart, the first number of the sequence is its `last_value`, which is taken.
    const statement = sql`
      with known as (
        select (select uid from ${map} where key in (${entry}, ${digest}) limit 1), ${secretOf(db, domain)}::text as erasure
      ),
      added as (
        insert into ${map} (uid, alias, key, long_key)
        select case when is_called then ${next} else greatest(${next}, ${next}) end, false, ${entry}, ${entry === key ? null : key}
        from known, ${sequence} where uid is null and erasure is not distinct from ${secret ? seen : null}
        on conflict (key) do nothing returning uid
      )
      select uid, erasure, (table added) as added from known`;
    const [found] = await tx.query({ ...statement, repeated: true });
    const { uid = null, erasure = null, added = null } = found as TextRow;
    if (added ?? uid) return { uid: Number(added ?? uid), isNew: added !== null };
    secrets.set(domain, erasure);
    if (erasure) requireSecret(db, parseSecret(erasure) as StoredSecret);
  }
}
