import { type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import type { GeneratorState, UidRange } from '../model/key-map.js';
import { domainObjects } from './domain-objects.js';

export async function readGenerator(tx: SqlTransaction, domain: string): Promise<GeneratorState> {
  const [row] = await tx.query<{ last_value: string; skipped: string }>(sql`
    select last_value,
           array_to_json(array(select array[lower(uids), upper(uids) - 1] from unnest(skipped) uids)) as skipped
    from ${tx.db.name('adm', 'key_domain')}, ${domainObjects(tx.db, domain).sequence}
    where name = ${domain}`);
  return { lastUid: Number(row?.last_value), skipped: JSON.parse(row?.skipped ?? '[]') };
}

/** Unlike `setval`, a restart is undone by a rollback, so a failed import can be tried again. */
export function skipUids(tx: SqlTransaction, domain: string, [first, last]: UidRange): Promise<void> {
  return tx.script(sql`
    alter sequence ${domainObjects(tx.db, domain).sequence} restart with ${raw(String(last))};
    update ${tx.db.name('adm', 'key_domain')}
    set skipped = skipped + int8multirange(int8range(${first}, ${last}, '[]'))
    where name = ${domain}`);
}
