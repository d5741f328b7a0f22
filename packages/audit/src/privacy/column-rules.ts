import { type SqlTransaction, sql } from '@red/core';
import type { ColumnRules } from './rules/blank-value.js';

/** The rules of a table's columns, without the generated ones. */
export async function columnRules(tx: SqlTransaction, label: string): Promise<ColumnRules[]> {
  // An index on an expression has no column number there, but depends on the column.
  const uniqueIndexes = sql`
    select from pg_index i
    where indrelid = attrelid and (indisunique or indisexclusion)
      and (attnum = any((indkey::smallint[])[:indnkeyatts - 1]) or (indexprs is not null and exists (
             select from pg_depend
             where (classid, objid, refobjid, refobjsubid) = ('pg_class'::regclass, indexrelid, attrelid, attnum))))`;
  const rows = await tx.query<{ rules: string }>(sql`
    select json_build_object(
      'name', attname, 'category', t.typcategory, 'base', coalesce(b.typname, t.typname),
      'required', attnotnull or t.typnotnull or exists (${uniqueIndexes} and indnullsnotdistinct and indnkeyatts = 1),
      'unique', exists (${uniqueIndexes}),
      'maxLength', case when t.typcategory = 'S' then nullif(greatest(atttypmod, t.typtypmod), -1) - 4 end,
      'defaultValue', pg_get_expr(adbin, adrelid),
      'isKey', exists (select from pg_constraint where conrelid = attrelid and contype = 'p' and attnum = any(conkey)),
      'isFixed', attidentity = 'a',
      'isReference', exists (select from pg_constraint where conrelid = attrelid and contype = 'f' and attnum = any(conkey)),
      'isConstrained', t.typtype = 'd'
        or exists (select from pg_constraint where conrelid = attrelid and contype in ('c', 'f', 'x') and attnum = any(conkey))
        or exists (select from pg_constraint where confrelid = attrelid and attnum = any(confkey))
        or exists (select from pg_partitioned_table where partrelid = attrelid and attnum = any(partattrs))) as rules
    from pg_attribute
    join pg_type t on t.oid = atttypid
    left join pg_type b on b.oid = t.typbasetype
    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where attrelid = ${label}::regclass and attnum > 0 and not attisdropped and attgenerated = ''
    order by attnum`);
  return rows.map(({ rules }) => JSON.parse(rules));
}

/** Whether no two rows can have the same values in these columns. */
export async function areUnique(
  tx: SqlTransaction,
  oid: string,
  columns: readonly string[],
): Promise<boolean> {
  const found = await tx.query(sql`
    select from pg_index
    where indrelid = ${oid}::oid and indisunique and indpred is null and indexprs is null
      and (indkey::smallint[])[:indnkeyatts - 1] <@ array(
        select attnum from pg_attribute where attrelid = indrelid and attname = any(${columns}::name[]))`);
  return found.length > 0;
}
