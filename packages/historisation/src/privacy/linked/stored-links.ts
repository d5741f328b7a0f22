import { auditFields, auditFormat, type ColumnIdentity, isSameColumn } from '@red/audit/internal';
import { type Fragment, migrate, sql, type Table, type Transaction } from '@red/core';
import { joinTransaction, withLiterals } from '@red/core/internal';
import type { ErasureRule } from '../../model/records/privacy-records.js';

/** A link as `adm.subject_link` holds it. */
export interface LinkRecord {
  readonly columns: readonly string[];
  readonly personal: readonly string[];
  /** The other columns that the table had when it was linked. Version 1 of the format lacks them. */
  readonly notPersonal?: readonly ColumnIdentity[];
  readonly rule: ErasureRule;
  /** A checksum of the ledger's child keys when retention last searched the table for them. */
  readonly searchedFor?: string;
}

/** A tracked table whose rows belong to the subjects of a historised one. */
export interface StoredLink extends LinkRecord {
  /** Qualified, and quoted where SQL needs it. */
  readonly table: string;
  readonly subject: string;
  /** Columns that were added after the table was linked. They count as personal until they are declared. */
  readonly undeclared: readonly string[];
}

/** The links of tracked tables that still exist, sorted by name. */
export async function storedLinks(tx: Transaction): Promise<StoredLink[]> {
  if (tx.kind === 'memory') return [];
  const rows = await tx.query<Record<'relation' | 'subject' | 'link' | 'live' | 'fixed', string>>(sql`
    select relation, subject, link,
           case when has_schema_privilege(relnamespace, 'usage') then ${tx.db.name('adm', 'columns_of')}(relation) else '[]' end as live,
           to_json(array(
             select attname from pg_attribute
             where attrelid = relation and (attgenerated <> '' or attidentity <> '' or attnum in (
               select unnest(conkey) from pg_constraint where conrelid = relation and contype = 'p')))) as fixed
    from ${tx.db.name('adm', 'subject_link')},
         lateral (select relnamespace from pg_class where oid = relation offset 0) c
    order by relation::text collate "C"`);
  return rows.map((row) => {
    const link: LinkRecord = JSON.parse(row.link);
    const live: ColumnIdentity[] = JSON.parse(row.live);
    const ofTable = rows.filter(({ relation }) => relation === row.relation);
    const naming = ofTable.flatMap((each) => JSON.parse(each.link).columns);
    const settled = new Set(link.personal.concat(naming, JSON.parse(row.fixed), Object.keys(auditFields)));
    const { notPersonal = live } = link;
    const undeclared = live.filter(
      (column) => !settled.has(column.name) && !notPersonal.some((known) => isSameColumn(known, column)),
    );
    return {
      ...link,
      table: row.relation,
      subject: row.subject,
      personal: link.personal.filter((name) => live.some((column) => column.name === name)),
      undeclared: undeclared.map(({ name }) => name),
    };
  });
}

/** The links to any of these tables, in their order. */
export async function linksTo(tx: Transaction, tables: readonly Table[]): Promise<StoredLink[]> {
  const links = await storedLinks(tx);
  return tables.flatMap(({ name }) => links.filter(({ subject }) => subject === name));
}

/** The same, but only from tracked tables that this role owns. The others are left to `applyRetention`. */
export async function changeableLinksTo(tx: Transaction, tables: readonly string[]): Promise<StoredLink[]> {
  if (tx.kind === 'memory') return [];
  const links = tx.db.name('adm', 'subject_link');
  const isOwned = (relation: Fragment): Fragment =>
    sql`exists (select from pg_class where oid = ${relation} and pg_has_role(relowner, 'usage'))`;
  if ((await tx.query(sql`select where ${isOwned(sql`to_regclass(${withLiterals(links)})`)}`)).length === 0)
    return [];
  const owned = await tx.query(sql`
    select relation, subject from ${links} where subject = any(${tables}::text[]) and ${isOwned(sql`relation`)}`);
  if (owned.length === 0) return [];
  await migrate(joinTransaction(tx), auditFormat);
  return (await storedLinks(tx)).filter((link) =>
    owned.some(({ relation, subject }) => relation === link.table && subject === link.subject),
  );
}

/** A link's name in rules and exports. A tracked table can have several links below `root`, the subjects' table. */
export function linkName({ table, subject }: StoredLink, root: string): string {
  return subject === root ? table : `${table} via ${subject}`;
}
