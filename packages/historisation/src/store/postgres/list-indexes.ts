import { createHash } from 'node:crypto';
import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { asSeparateStatements, join, oneConnectionPerWorker, raw } from '@red/core/internal';
import { searchIndexes, sortedIndexes, uniqueIndexes } from '../../model/table/declared-indexes.js';
import type { StoredColumn, StoredTable } from '../../model/table/stored-table.js';
import { openStamp, relationsOf } from '../../views/sql/relations.js';
import { sortable, sortTerm, tieBreakers, wordsOf } from './column-sql.js';
import { idOf } from './statistics/statistics-sql.js';

/** With these in the index, a scan passes over a key's other versions without a visit to the table. */
const timeColumns = raw('tdate_to, bdate_to, bdate_from');

/**
 * The statements that create a table's declared indexes, by the name of the index. A name stays when a column is renamed,
 * and changes with a column's type.
 */
export function listIndexes(db: SqlDatabase, table: StoredTable): Map<string, Fragment> {
  const columnAt = (position: number): StoredColumn => table.columns[position] as StoredColumn;
  const identify = (position: number): string[] => [columnAt(position).id, columnAt(position).type];
  const sorted = sortedIndexes(table).map(({ where, order }) => ({
    identity: [
      where.map(identify),
      order.map(({ position, descending }) => [identify(position), descending]),
    ],
    // Equality is tested in the database's collation, also by the secured views.
    parts: sql`btree (${join([
      ...where.map((position) => identifier(columnAt(position).name)),
      ...order.map(({ position, descending }) => sortTerm(columnAt(position), descending)),
      ...tieBreakers,
      timeColumns,
    ])})`,
  }));
  const searched = searchIndexes(table).map((positions) => ({
    identity: positions.map(identify),
    parts: sql`gin (${join(positions.map((position) => wordsOf(columnAt(position))))})`,
  }));
  // Only believed versions can collide, and a closed one then costs no entry.
  const unique = uniqueIndexes(table).map((positions) => ({
    identity: ['unique', positions.map(identify)],
    parts: sql`btree (${join(positions.map((position) => sortable(columnAt(position))))}) where tdate_to = ${openStamp}`,
  }));
  const { versions } = relationsOf(db, table);
  return new Map(
    [...sorted, ...searched, ...unique].map(({ identity, parts }) => {
      const name = `list_${createHash('sha256')
        .update(JSON.stringify([table.name, identity]))
        .digest('hex')
        .slice(0, 24)}`;
      return [name, sql`create index if not exists ${identifier(name)} on ${versions} using ${parts}`];
    }),
  );
}

/**
 * Without statistics the planner expects few of a table's versions to be current, and may sort them all instead of
 * reading an index. Autovacuum comes late, and on embedded never. A distributed table is left to it.
 */
export function sampleForIndexes(db: SqlDatabase, table: StoredTable): Fragment[] {
  return table.indexes && !table.distributed ? [sql`analyze ${relationsOf(db, table).versions}`] : [];
}

/** Creates the declared indexes that a table lacks, and drops those that it no longer declares. True if there were any. */
export async function installListIndexes(tx: SqlTransaction, table: StoredTable): Promise<boolean> {
  const wanted = listIndexes(tx.db, table);
  const installed = await tx.query<{ name: string }>(sql`
    select relname as name from pg_index join pg_class on oid = indexrelid
    where indrelid = ${idOf(relationsOf(tx.db, table).versions)} and relname ~ '^list_[0-9a-f]{24}$' order by 1`);
  const outdated = installed.filter(({ name }) => !wanted.delete(name));
  // A drop blocks readers until the commit, so it comes last.
  const statements = [
    ...wanted.values(),
    ...(wanted.size > 0 ? sampleForIndexes(tx.db, table) : []),
    ...outdated.map(({ name }) => sql`drop index ${tx.db.name('psa', name)}`),
  ];
  if (statements.length === 0) return false;
  tx.limitLockWaits();
  await tx.script(asSeparateStatements([oneConnectionPerWorker, ...statements]));
  return true;
}
