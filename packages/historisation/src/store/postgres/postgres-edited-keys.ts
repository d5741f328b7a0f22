import type { Fragment, SqlDatabase, SqlTransaction, Table } from '@red/core';
import { sql } from '@red/core';
import { uidLookup } from '@red/surrogate-keys/internal';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { isAmong } from '../../views/sql/relations.js';
import type { EditedKeys, FoundKey } from '../ports/edited-keys.js';
import type { Keys } from '../ports/history-store.js';

export function hasKey(db: SqlDatabase, { name }: Table, keys: Keys): Fragment {
  return typeof keys === 'string' ? sql`bsk = ${uidLookup(db, keyDomainOf(name)).of(keys)}` : isAmong(keys);
}

export function postgresEditedKeys(tx: SqlTransaction): EditedKeys {
  const { db } = tx;

  async function find(table: string, key: string | number, locks: boolean): Promise<FoundKey> {
    const bsk = typeof key === 'number' ? sql`${key}::bigint` : uidLookup(db, keyDomainOf(table)).of(key);
    // A row instead of an advisory lock, of which a transaction can hold only a few thousand.
    const locked = sql`, locked as (
      insert into ${db.name('adm', 'key_lock')} select ${table}, bsk from found where bsk is not null
      on conflict (table_name, bsk) do update set bsk = excluded.bsk)`;
    const [found] = await tx.query(sql`
      with found as (select ${bsk} as bsk)${locks ? locked : sql``}
      select bsk, exists (select from ${db.name('adm', 'erased_key')} where table_name = ${table} and bsk = found.bsk) as erased
      from found`);
    return { bsk: found?.bsk ? Number(found.bsk) : undefined, isInLedger: found?.erased === 't' };
  }

  return { find: (table, key) => find(table, key, false), lock: (table, key) => find(table, key, true) };
}
