import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw, withLiterals } from '@red/core/internal';
import type { RunCounts } from '@red/registry';
import type { HistoryColumn } from '../model/match-columns.js';
import { type Entries, entriesOf, hasKeyOf, rowsBeforeBatch } from '../storage/entries.js';
import type { TrackedRelation } from '../storage/tracked-table.js';

const kinds = ['deleted', 'updated', 'inserted'] as const;

/** SQL that restores a table from `past`, its rows before the batch. `assignments` update a row `r`. */
interface Restoration {
  readonly table: Fragment;
  readonly source: Entries;
  readonly past: Fragment;
  readonly assignments: readonly Fragment[];
  readonly insert: Fragment;
}

const resultSetting = 'red.undo_counts';

/**
 * Restores all tables in one statement. Foreign keys are checked at its end, so the order of tables does not matter.
 * Unique constraints are checked row by row, though. If one fails, as when two rows swapped a value, `stepBack` first
 * undoes the writes one at a time.
 */
export async function restoreRows(
  tx: SqlTransaction,
  tables: readonly TrackedRelation[],
  batch: number,
): Promise<RunCounts> {
  const restorations: Restoration[] = [];
  for (const table of tables) restorations.push(await restorationOf(tx, table, batch));
  const parts = restorations.map(restoringParts);
  const counts = tables.flatMap((_, index) =>
    kinds.map((kind) => raw(`(select count(*) from ${kind}_${index})`)),
  );
  const restore = sql`execute ${withLiterals(sql`with ${join(parts)} select array[${join(counts)}]`)} into counts`;
  const block = sql`
    declare
      counts bigint[];
      removed bigint[] := array_fill(0, array[${raw(String(tables.length))}]);
    begin
      begin
        ${restore};
      exception when unique_violation or exclusion_violation then
        ${stepBack(restorations, batch)};
        ${restore};
      end;
      perform set_config(${resultSetting}, json_build_array(counts, removed)::text, true);
    end`;
  tx.script(sql`do ${withLiterals(block)}`);
  const [row] = await tx.query(sql`select current_setting(${resultSetting}) as result`);
  const [restored, removed] = JSON.parse(row?.result as string);
  return Object.fromEntries(
    tables.map(({ relation }, index) => {
      const [deleted, updated, inserted] = restored.slice(index * kinds.length);
      return [relation.label, { deleted: deleted + removed[index], updated, inserted }];
    }),
  );
}

/**
 * Undoes the batch's writes one at a time, last first, so the tables pass only through states that they have had. It
 * skips writes that violate a constraint and never inserts: the main statement does those afterwards. It counts the
 * rows that it deletes in `removed`.
 */
function stepBack(restorations: readonly Restoration[], batch: number): Fragment {
  // A row that the batch deleted and inserted again may have got children since, and is only updated.
  const writes = restorations.map(
    ({ source, past }, index) => sql`
    select ${raw(String(index + 1))} as number, entry.address, entry.step, entry.position, entry.gain
    from ${source.entries} as entry
    join (select ${source.keyList}, existed from ${past} as past) as past using (${source.keyList})
    where entry.batch = ${batch} and not (entry.gain = 1 and existed)`,
  );
  const steps = restorations.map(({ table, source, assignments }, index) => {
    const number = raw(String(index + 1));
    const ofEntry = sql`${source.entries} as past where past.address = $1 and ${hasKeyOf(source, 'r')}`;
    const update =
      assignments.length > 0
        ? sql`update ${table} as r set ${join(assignments)} from ${ofEntry}`
        : sql`select`;
    return sql`
      if written.number = ${number} and written.gain = 1 then
        execute ${withLiterals(sql`delete from ${table} as r using ${ofEntry}`)} using written.address;
        get diagnostics affected = row_count;
        removed[${number}] := removed[${number}] + affected;
      elsif written.number = ${number} then
        execute ${withLiterals(update)} using written.address;
      end if;`;
  });
  return sql`
    declare
      written record;
      affected bigint;
    begin
      for written in execute ${withLiterals(sql`${join(writes, ' union all ')} order by step desc, position desc`)} loop
        begin
          ${join(steps, '')}
        exception when integrity_constraint_violation then null;
        end;
      end loop;
    end`;
}

async function restorationOf(
  tx: SqlTransaction,
  found: TrackedRelation,
  batch: number,
): Promise<Restoration> {
  const { relation } = found;
  const source = entriesOf(tx.db, found);
  const attributes = await tx.query<{ name: string; identity: string; fallback: string }>(sql`
    select attname as name, attidentity as identity,
           case when attidentity <> '' then format('nextval(%L)', pg_get_serial_sequence(${relation.label}, attname))
                else coalesce(pg_get_expr(adbin, adrelid), 'null') end as fallback
    from pg_attribute
    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
    where attrelid = ${relation.oid}::oid and attnum > 0 and not attisdropped and attgenerated = ''`);
  const assignments: Fragment[] = [];
  const values: Fragment[] = [];
  for (const { name, identity, fallback } of attributes) {
    const column = source.columns.find((each) => each.name === name) as HistoryColumn;
    // An entry has no value for a column that was added after it, so that column gets `otherwise`.
    const restored = (otherwise: Fragment): Fragment => sql`
      case when past.step >= ${column.addedStep} then past.${source.alias(column)}::${raw(column.type)}
           else (${otherwise})::${raw(column.type)} end`;
    if (identity !== 'a') assignments.push(sql`${identifier(name)} = ${restored(identifier('r', name))}`);
    values.push(restored(raw(fallback)));
  }
  const columns = join(attributes.map(({ name }) => identifier(name)));
  const table = raw(relation.label);
  const insert = sql`insert into ${table} (${columns}) overriding system value select ${join(values)}`;
  return { table, source, past: rowsBeforeBatch(source, batch), assignments, insert };
}

function restoringParts({ table, source, past, assignments, insert }: Restoration, index: number): Fragment {
  const part = (name: string): Fragment => raw(`${name}_${index}`);
  const updated =
    assignments.length === 0
      ? sql`select from ${part('deleted')} where false`
      : sql`
        update ${table} as r set ${join(assignments)}
        from ${part('past')} as past
        where existed and ${hasKeyOf(source, 'r')} and (select count(*) from ${part('deleted')}) >= 0
        returning 1`;

  // Each part counts the rows of the one before, which forces that order. So a unique value is freed before reuse.
  return sql`
    ${part('past')} as materialized ${past},
    ${part('deleted')} as (
      delete from ${table} as r using ${part('past')} as past where not existed and ${hasKeyOf(source, 'r')} returning 1
    ),
    ${part('updated')} as (${updated}),
    ${part('inserted')} as (
      ${insert} from ${part('past')} as past
      where existed and not remains and (select count(*) from ${part('updated')}) >= 0
      returning 1
    )`;
}
