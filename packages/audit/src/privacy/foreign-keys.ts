import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { adm } from '../storage/names.js';
import type { RowLink } from './rules/row-links.js';

/** A foreign key between two of an application's tables. Their names are qualified, and quoted where SQL needs it. */
export interface ForeignKey {
  readonly name: string;
  readonly table: string;
  readonly columns: readonly string[];
  readonly parent: string;
  readonly parentColumns: readonly string[];
  readonly onDelete: 'cascade' | 'set null' | 'other';
  /** The columns that ON DELETE SET NULL clears. */
  readonly cleared: readonly string[];
  /** None of its columns can be NULL. */
  readonly required: boolean;
  /** An index of `table` starts with one of its columns. */
  readonly indexed: boolean;
  readonly tracking: 'history' | 'no history' | 'none';
}

/** The foreign keys that lead to these tables, directly or through others. */
export async function foreignKeysTo(tx: SqlTransaction, tables: readonly string[]): Promise<ForeignKey[]> {
  const namesOf = (relation: string, numbers: string): Fragment => sql`
    array(select attname from unnest(${raw(numbers)}) with ordinality as part (number, position)
          join pg_attribute on (attrelid, attnum) = (${raw(relation)}, number) order by position)`;
  const rows = await tx.query<{ found: string }>(sql`
    with recursive foreign_key as materialized (select * from pg_constraint where contype = 'f' and conparentid = 0),
    reached (relation) as (
      select unnest(${tables}::regclass[])::oid
      union select conrelid from reached join foreign_key on confrelid = relation)
    select json_build_object(
      'name', conname, 'table', conrelid::regclass::text, 'parent', confrelid::regclass::text,
      'columns', ${namesOf('conrelid', 'conkey')}, 'parentColumns', ${namesOf('confrelid', 'confkey')},
      'onDelete', case confdeltype when 'c' then 'cascade' when 'n' then 'set null' else 'other' end,
      'cleared', ${namesOf('conrelid', 'coalesce(confdelsetcols, conkey)')},
      'required', (select bool_and(attnotnull) from pg_attribute where attrelid = conrelid and attnum = any(conkey)),
      'indexed', exists (select from pg_index where indrelid = conrelid and indkey[0] = any(conkey)),
      'tracking', coalesce((select case when history_name is null then 'no history' else 'history' end
                            from ${adm(tx.db, 'tracked_table')} t where t.relation = conrelid), 'none')) as found
    from foreign_key where confrelid in (table reached)
    order by conrelid::regclass::text collate "C", conkey, conname`);
  return rows.map(({ found }) => JSON.parse(found));
}

/** Whether a link is this foreign key. */
export function isKeyOf(link: Pick<RowLink, 'table' | 'columns' | 'parent'>, key: ForeignKey): boolean {
  const { table, columns, parent } = link;
  return (
    table === key.table &&
    parent?.table === key.parent &&
    columns.length === key.columns.length &&
    columns.every((name, index) => key.parentColumns[key.columns.indexOf(name)] === parent.columns[index])
  );
}
