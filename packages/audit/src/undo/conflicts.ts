import { RedError, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { entriesOf, hasKeyOf, rowsBeforeBatch } from '../storage/entries.js';
import { adm, batchKind } from '../storage/names.js';
import type { TrackedRelation } from '../storage/tracked-table.js';

export function undoConflict(
  batch: number,
  reason: string,
  details: object,
  advice: string = 'Correct the rows in a new batch',
): RedError {
  const message = `Batch ${batch} cannot be undone: ${reason}. Nothing was changed. ${advice}.`;
  return new RedError('UNDO_CONFLICT', message, { details: { batch, ...details } });
}

/** Refuses if rows of the batch were written again. The error goes to the run log, so it names writers and no keys. */
export async function refuseLaterWrites(
  tx: SqlTransaction,
  found: TrackedRelation,
  batch: number,
): Promise<void> {
  const { entries, keyList, columns } = entriesOf(tx.db, found);
  const table = found.relation.label;
  const [own] = await tx.query(sql`
    select min(step) as first,
           count(*) = (select sum(inserted + updated + deleted) from ${adm(tx.db, 'batch_write')}
                       where batch = ${batch} and tracked = ${found.tracked.id}) as whole
    from ${entries} as entry
    where batch = ${batch}`);
  if (own?.whole !== 't') {
    const reason = `the history of ${table} under its present key lacks some of its writes, as after an erasure, retention or a change of the key`;
    throw undoConflict(batch, reason, { table });
  }
  // ALTER TABLE … USING rewrites every row, and no trigger sees how.
  const column = columns.find(({ retypedStep }) => BigInt(retypedStep) > BigInt(own.first as string))?.name;
  if (column !== undefined) {
    const reason = `the column ${column} of ${table} has been retyped or rewritten since`;
    throw undoConflict(batch, reason, { table, column });
  }

  // Batches that were undone do not count, because they left the rows as they found them.
  const later = await tx.query(sql`
    select entry.batch, entry.role, count(distinct (${keyList})) as rows
    from (select ${keyList}, min(step) as first from ${entries} as entry where batch = ${batch} group by ${keyList}) as own
    join ${entries} as entry using (${keyList})
    where entry.step >= own.first and entry.batch is distinct from ${batch}::integer
      and not exists (
        select from ${adm(tx.db, 'run')} where run_group = entry.batch and kind = ${batchKind} and status = 'reversed')
    group by entry.batch, entry.role
    order by max(entry.step) desc
    limit 20`);
  if (later.length === 0) return;
  const writers = later.map((row) => ({
    batch: row.batch === null ? undefined : Number(row.batch),
    role: row.role,
    rows: Number(row.rows),
  }));
  const named = writers.map(
    ({ rows, batch, role }) => `${rows} by ${batch ? `batch ${batch}` : `${role} outside a batch`}`,
  );
  const reason = `its rows in ${table} were written again, ${named.join(', ')}`;
  const undoFirst = 'Undo the later batches first, or correct the rows in a new batch';
  const advice = writers.every((each) => each.batch) ? undoFirst : undefined;
  throw undoConflict(batch, reason, { table, writers }, advice);
}

/** Removing a row of the batch must not delete or change, through a foreign key, a row that the batch did not write. */
export async function refuseCascades(
  tx: SqlTransaction,
  parent: TrackedRelation,
  tables: readonly TrackedRelation[],
  batch: number,
): Promise<void> {
  const foreignKeys = await tx.query<{ name: string; child: string; pairs: string }>(sql`
    select conname as name, conrelid::regclass as child, (
      select string_agg(format('p.%I operator(%s.%s) c.%I', p.attname, oprnamespace::regnamespace, oprname, c.attname), ' and ')
      from unnest(confkey, conkey, conpfeqop) as pair (parent, child, equals)
      join pg_attribute as p on (p.attrelid, p.attnum) = (confrelid, pair.parent)
      join pg_attribute as c on (c.attrelid, c.attnum) = (conrelid, pair.child)
      join pg_operator as o on o.oid = pair.equals) as pairs
    from pg_constraint
    where confrelid = any(${[parent.relation.label, ...parent.relation.partitions]}::regclass[])
      and confdeltype in ('c', 'n', 'd') and conparentid = 0`);
  const source = entriesOf(tx.db, parent);
  for (const { name, child, pairs } of foreignKeys) {
    const restored = tables.filter(({ relation }) => relation.label === child);
    const conditions = restored.map((table) => {
      const source = entriesOf(tx.db, table);
      return sql`not exists (select from ${source.entries} as past where batch = ${batch} and ${hasKeyOf(source, 'c')})`;
    });
    const [hit] = await tx.query(sql`
      select
      from ${rowsBeforeBatch(source, batch)} as past
      join ${raw(parent.relation.label)} as p on ${hasKeyOf(source, 'p')}
      join ${raw(child)} as c on ${raw(pairs)}
      where ${join([sql`not existed`, ...conditions], ' and ')}
      limit 1`);
    if (!hit) continue;
    const reason = `other rows of ${child} refer to its rows through ${name}`;
    throw undoConflict(batch, reason, { table: child, constraint: name });
  }
}
