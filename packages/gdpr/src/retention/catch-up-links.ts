import { type Database, type SqlTransaction, sql } from '@red/core';
import { eraseLinkedAgain } from '@red/historisation/internal';
import { withSubjects } from '../subjects/with-subjects.js';

/**
 * A load can add keys to the ledger while its role may not change the linked tables. This erases their linked rows. A
 * checksum of the ledger's keys shows which links need it.
 */
export async function catchUpLinks(db: Database, signal: AbortSignal | undefined): Promise<void> {
  if (db.kind === 'memory') return;
  const [links, ledger] = [db.name('adm', 'subject_link'), db.name('adm', 'erased_key')];
  const behind = await db.query<{ subject: string; summary: string }>(sql`
    select distinct subject, summary
    from ${links},
         lateral (select count(*) || ' ' || sum(bsk + subject_bsk) as summary from ${ledger}
                  where table_name = subject and subject_table <> subject) as keys
    where summary <> coalesce(link->>'searchedFor', '')
      and exists (select from ${db.name('adm', 'table_definition')} where table_name = subject)
      and exists (select from pg_class where oid = relation and pg_has_role(relowner, 'usage'))`);
  for (const { subject, summary } of behind) {
    await withSubjects(db, { table: subject, signal }, async (tx, scope) => {
      await eraseLinkedAgain(tx, scope);
      await (tx as SqlTransaction).query(sql`
        update ${links} set link = link || jsonb_build_object('searchedFor', ${summary}::text) where subject = ${subject}`);
    });
  }
}
