import {
  auditFormat,
  type ColumnIdentity,
  droppedHistories,
  type FormerColumns,
  isSameColumn,
} from '@red/audit/internal';
import { type Fragment, migrate, sql, type Transaction } from '@red/core';
import { joinTransaction, withLiterals } from '@red/core/internal';
import type { ErasureRule } from '../../model/records/privacy-records.js';

/** A link as `adm.subject_link` holds it. */
export interface LinkRecord {
  readonly columns: readonly string[];
  readonly personal: readonly string[];
  /** The other columns that the table had when it was linked. Version 1 of the format lacks them. */
  readonly notPersonal?: readonly ColumnIdentity[];
  /** Those of them that were declared so. They stay even in a row that was to be deleted. */
  readonly kept?: readonly string[];
  /** The columns of a tracked subject table that `columns` refer to. */
  readonly subjectColumns?: readonly string[];
  /** The dropped columns that `columns` have replaced. Older entries of history have the link's values there. */
  readonly formerColumns?: FormerColumns;
  /** Set if the table's rows are the subjects themselves, and `columns` are its primary key. */
  readonly isSubject?: true;
  readonly rule: ErasureRule;
  /** A checksum of the ledger's child keys when retention last searched the table for them. */
  readonly searchedFor?: string;
}

/** Says whose the rows of a tracked table are. */
export interface StoredLink extends LinkRecord {
  /** Qualified, and quoted where SQL needs it. */
  readonly table: string;
  /** The name of the table that it refers to, as references and the ledger have it. */
  readonly subject: string;
  /** The same in SQL, if that table is tracked. A table of subjects keeps its name in the ledger when it is renamed. */
  readonly parent: string | undefined;
  /** Tells a table's links to one tracked table apart. Empty for any other link. */
  readonly via: string;
  /** Columns that were added after the table was linked. They count as personal until they are declared. */
  readonly undeclared: readonly string[];
  /** The table was dropped, and `table` is the name of its history. */
  readonly isDropped?: true;
}

/** The links of tracked tables that still exist, sorted by name. */
export async function storedLinks(tx: Transaction): Promise<StoredLink[]> {
  return (await linksWithDropped(tx)).filter(({ isDropped }) => !isDropped);
}

/** The same, and after them the links of dropped tables that have left a history. */
export async function linksWithDropped(tx: Transaction): Promise<StoredLink[]> {
  if (tx.kind === 'memory') return [];
  const rows = await tx.query<
    Record<'relation' | 'subject' | 'parent' | 'via' | 'link' | 'live' | 'fixed' | 'is_dropped', string>
  >(sql`
    with dropped as (${droppedHistories(tx.db)})
    select coalesce(own_history, relation) as relation, subject, coalesce(parent_history, tracked_parent) as parent,
           link_via as via, link, own_history is not null as is_dropped,
           case when own_history is not null
                then (select coalesce(shape, '[]') from ${tx.db.name('adm', 'tracked_table')} t where t.relation = l.relation)
                when has_schema_privilege(relnamespace, 'usage') then ${tx.db.name('adm', 'columns_of')}(relation) else '[]' end as live,
           to_json(array(
             select attname::text from pg_attribute
             where attrelid = relation and (attgenerated <> '' or attidentity <> '' or attnum in (
               select unnest(conkey) from pg_constraint where conrelid = relation and contype = 'p'))
             union select value from ${tx.db.name('adm', 'tracked_table')} t, jsonb_each_text(field_names)
                   where t.relation = l.relation and owns_fields)) as fixed
    from ${tx.db.name('adm', 'subject_link')} l,
         -- A loader does not migrate this table, so it may still lack these two columns. A cast from text would refuse
         -- the bare number of a dropped parent.
         lateral (select regclassin((to_jsonb(l) ->> 'parent')::cstring), coalesce(to_jsonb(l) ->> 'via', '')) as added (tracked_parent, link_via),
         lateral (select (select history from dropped d where d.relation = l.relation),
                         (select history from dropped d where d.relation = tracked_parent)) as kept (own_history, parent_history),
         lateral (select relnamespace from pg_class where oid = coalesce(own_history, relation) offset 0) c
    -- A table that is still there may have given a dropped parent's keys another meaning since.
    where tracked_parent is null or exists (select from pg_class where oid = tracked_parent)
       or (own_history is not null and parent_history is not null)
    order by own_history is not null, coalesce(own_history, relation)::text collate "C", subject collate "C", link_via collate "C"`);
  const names = new Map(
    rows.flatMap((row) => (JSON.parse(row.link).isSubject ? [[row.relation, row.subject]] : [])),
  );
  return rows.map((row) => {
    const link: LinkRecord = JSON.parse(row.link);
    const live: ColumnIdentity[] = JSON.parse(row.live);
    const ofTable = rows.filter(({ relation }) => relation === row.relation);
    const naming = ofTable.flatMap((each) => JSON.parse(each.link).columns);
    const settled = new Set(link.personal.concat(naming, JSON.parse(row.fixed)));
    const { notPersonal = live } = link;
    const undeclared = live.filter(
      (column) => !settled.has(column.name) && !notPersonal.some((known) => isSameColumn(known, column)),
    );
    const formerColumns = link.columns.map((name, index) => [
      ...(link.formerColumns?.[index] ?? []),
      ...notPersonal.filter(
        (known) => known.name === name && !live.some((column) => isSameColumn(known, column)),
      ),
    ]);
    return {
      ...link,
      ...(!link.isSubject && formerColumns.flat().length > 0 && { formerColumns }),
      ...(row.is_dropped === 't' && { isDropped: true }),
      table: row.relation,
      subject: row.parent ? (names.get(row.parent) ?? row.parent) : row.subject,
      parent: row.parent ?? undefined,
      via: row.via,
      personal: link.personal.filter((name) => live.some((column) => column.name === name)),
      undeclared: undeclared.map(({ name }) => name),
    };
  });
}

/** The same, but only those of tracked tables that this role owns, if it owns one that is linked to any of `tables`. */
export async function changeableLinks(tx: Transaction, tables: readonly string[]): Promise<StoredLink[]> {
  if (tx.kind === 'memory') return [];
  const links = tx.db.name('adm', 'subject_link');
  const isOwned = (relation: Fragment): Fragment =>
    sql`exists (select from pg_class where oid = ${relation} and pg_has_role(relowner, 'usage'))`;
  if ((await tx.query(sql`select where ${isOwned(sql`to_regclass(${withLiterals(links)})`)}`)).length === 0)
    return [];
  const owned = await tx.query(sql`select relation, subject from ${links} where ${isOwned(sql`relation`)}`);
  if (!owned.some(({ subject }) => tables.includes(subject as string))) return [];
  await migrate(joinTransaction(tx), auditFormat);
  return (await storedLinks(tx)).filter((link) => owned.some(({ relation }) => relation === link.table));
}

/** A link's name in the rules of an erasure. A tracked table can have several links below `root`, the subjects' table. */
export function linkName(
  { table, subject, parent, columns, isSubject, isDropped }: StoredLink,
  root: string,
): string {
  if (isSubject && !isDropped) return subject;
  if (parent) return `${table} (${columns.join(', ')})`;
  return subject === root ? table : `${table} via ${subject}`;
}
