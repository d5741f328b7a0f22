import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { padded } from '@red/historisation/internal';

/** A migration draws the key of hash masks in Node. A script must hold no secret, so there Postgres draws it. */
export function drawMaskSecret(db: SqlDatabase): Fragment {
  const withPad = (pad: 'inner' | 'outer'): Fragment => sql`
    string_agg(set_byte(decode('00', 'hex'), 0, get_byte(key, place) # ${padded(Uint8Array.of(0), pad).readUInt8()}::integer),
               '' order by place)`;
  return sql`
    with drawn as materialized (
      select sha512(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())) as key)
    insert into ${db.name('adm', 'mask_secret')}
    select ${withPad('inner')}, ${withPad('outer')} from drawn, generate_series(0, 63) as place`;
}
