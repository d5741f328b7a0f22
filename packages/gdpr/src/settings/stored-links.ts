import { sql, type Transaction } from '@red/core';
import type { ErasureRule } from '@red/historisation/lifecycle';

/** A tracked table whose rows belong to the subjects of a historised one. */
export interface StoredLink {
  /** Qualified, and quoted where SQL needs it. */
  readonly table: string;
  readonly subject: string;
  readonly columns: readonly string[];
  readonly personal: readonly string[];
  readonly rule: ErasureRule;
}

/** Of tables that still exist, by name: to one table of subjects, or to any. */
export async function storedLinks(tx: Transaction, subject?: string): Promise<StoredLink[]> {
  if (tx.kind === 'memory') return [];
  const rows = await tx.query(sql`
    select relation, subject, link from ${tx.db.name('adm', 'subject_link')}
    where exists (select from pg_class where oid = relation) and subject = coalesce(${subject ?? null}, subject)
    order by relation::text collate "C"`);
  return rows.map((row) => ({
    ...JSON.parse(row.link as string),
    table: row.relation,
    subject: row.subject,
  }));
}

/** The links to any of these tables, in their order. */
export async function linksTo(
  tx: Transaction,
  tables: readonly { readonly name: string }[],
): Promise<StoredLink[]> {
  const links = await storedLinks(tx);
  return tables.flatMap(({ name }) => links.filter(({ subject }) => subject === name));
}

/** What a link is called where `root` is the table of the subjects. A tracked table may have several on the way. */
export function linkName({ table, subject }: StoredLink, root: string): string {
  return subject === root ? table : `${table} via ${subject}`;
}
