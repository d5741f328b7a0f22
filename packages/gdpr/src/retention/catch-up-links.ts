import { type Database, type SqlTransaction, sql } from '@red/core';
import { eraseDerived, eraseLinked, storedLinks } from '@red/historisation/internal';
import { withSubjects } from '../erasure/erasure-run.js';

/** Erases the linked rows of keys that entered the ledger through a load whose role could not change those tables. */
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
    await withSubjects(db, { table: subject, signal }, async (transaction, reach) => {
      const tx = transaction as SqlTransaction;
      const { changed, identifiers } = await eraseLinked(tx, await storedLinks(tx, subject), () => undefined);
      await eraseDerived(tx, { tables: reach.tables, changed, identifiers });
      await tx.query(sql`
        update ${links} set link = link || jsonb_build_object('searchedFor', ${summary}::text) where subject = ${subject}`);
    });
  }
}
