import { type Fragment, identifier, join, raw, type SqlTransaction, sql } from '@red/core';
import type { RunCounts } from '@red/registry';
import type { KeptColumn } from '../columns/match-columns.js';
import { type Entries, entriesOf, rowsBefore } from '../reading/entries.js';
import { asKept } from '../storage/tracked-table.js';
import type { TrackedRelation } from '../tracking/apply-tracking.js';

const kinds = ['deleted', 'updated', 'inserted'] as const;

export function rowsBeforeBatch(source: Entries, batch: number): Fragment {
  const { entries, rows, keyList } = source;
  const written = sql`(select * from ${entries} as entry where batch = ${batch})`;
  const live = sql`(select * from ${rows} as live where (${keyList}) in (select ${keyList} from ${written} as own))`;
  return rowsBefore(source, written, live);
}

/** Whether the table's row `alias` has the key of the row `past`. */
export function hasKeyOf(source: Entries, alias: string): Fragment {
  return join(
    source.key.map((column) => sql`${asKept(alias, column)} = past.${source.alias(column)}`),
    ' and ',
  );
}

/** One statement for all tables: foreign keys are checked at its end, so their order and cycles do not matter. */
export async function restoreRows(
  tx: SqlTransaction,
  tables: readonly TrackedRelation[],
  batch: number,
): Promise<RunCounts> {
  const parts: Fragment[] = [];
  for (const [index, table] of tables.entries()) parts.push(await restoringParts(tx, table, batch, index));
  const counts = tables.flatMap((_, index) =>
    kinds.map((kind) => raw(`(select count(*) from ${kind}_${index}) as ${kind}_${index}`)),
  );
  const [row] = await tx.query(sql`with ${join(parts)} select ${join(counts)}`);
  return Object.fromEntries(
    tables.map(({ relation }, index) => [
      relation.label,
      Object.fromEntries(kinds.map((kind) => [kind, Number(row?.[`${kind}_${index}`])])),
    ]),
  );
}

async function restoringParts(
  tx: SqlTransaction,
  found: TrackedRelation,
  batch: number,
  index: number,
): Promise<Fragment> {
  const { relation } = found;
  const source = entriesOf(tx.db, found);
  const table = raw(relation.label);
  const part = (name: string): Fragment => raw(`${name}_${index}`);
  const attributes = await tx.query<{ name: string; identity: string; fallback: string }>(sql`
    select attname as name, attidentity as identity,
           case when attidentity <> '' then format('nextval(%L)', pg_get_serial_sequence(${relation.label}, attname))
                else coalesce(pg_get_expr(adbin, adrelid), 'null') end as fallback
    from pg_attribute
    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where attrelid = ${relation.oid}::oid and attnum > 0 and not attisdropped and attgenerated = ''`);
  const writable = attributes.map((attribute) => ({
    ...attribute,
    column: source.columns.find(({ name }) => name === attribute.name) as KeptColumn,
  }));

  // An entry says nothing about a column that was added after it.
  const restored = (column: KeptColumn, otherwise: Fragment): Fragment => sql`
    case when past.step >= ${column.addedStep} then past.${source.alias(column)}::${raw(column.type)}
         else (${otherwise})::${raw(column.type)} end`;
  const assignments = writable
    .filter(({ identity }) => identity !== 'a')
    .map(({ name, column }) => sql`${identifier(name)} = ${restored(column, identifier('r', name))}`);
  const updated =
    assignments.length === 0
      ? sql`select from ${part('deleted')} where false`
      : sql`
        update ${table} as r set ${join(assignments)}
        from ${part('past')} as past
        where existed and ${hasKeyOf(source, 'r')} and (select count(*) from ${part('deleted')}) >= 0
        returning 1`;

  // Each part counts the one before it, which makes it wait: a unique value is freed before it is taken again.
  return sql`
    ${part('past')} as materialized ${rowsBeforeBatch(source, batch)},
    ${part('deleted')} as (
      delete from ${table} as r using ${part('past')} as past where not existed and ${hasKeyOf(source, 'r')} returning 1
    ),
    ${part('updated')} as (${updated}),
    ${part('inserted')} as (
      insert into ${table} (${join(writable.map(({ name }) => identifier(name)))}) overriding system value
      select ${join(writable.map(({ column, fallback }) => restored(column, raw(fallback))))}
      from ${part('past')} as past
      where existed and not remains and (select count(*) from ${part('updated')}) >= 0
      returning 1
    )`;
}
