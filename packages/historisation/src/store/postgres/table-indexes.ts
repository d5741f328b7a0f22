import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { ifOwnerElseCall, join, raw, withLiterals } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import { relationsOf } from '../../views/sql/relations.js';
import { listIndexes, sampleForIndexes } from './list-indexes.js';
import { idOf } from './statistics/statistics-sql.js';

// A table gets its indexes at the end of its first load. Only its owner can create them, so a loader that owns
// nothing calls the function `adm.index_table`, which runs as the owner. That does not build the declared indexes,
// which `applyTable` and `apply` have built before such a loader gets to the table.

interface IndexedNames {
  readonly versions: Fragment;
  readonly storedStatements: Fragment;
  readonly storedRecords: Fragment;
  readonly links: Fragment;
  readonly mentionsIndex: Fragment;
}

export function indexedNames(db: SqlDatabase, table: StoredTable): IndexedNames {
  return { ...relationsOf(db, table), mentionsIndex: identifier(`${table.name} idx`) };
}

function keyIndexes({ versions, storedStatements, storedRecords }: IndexedNames): Fragment[] {
  return [
    sql`set local maintenance_work_mem = '256MB'`,
    sql`create index on ${versions} (bsk, tdate_to, bdate_to)`,
    sql`create index on ${storedStatements} (bsk, stated_date)`,
    sql`create index on ${storedRecords} using brin (run, line, bsk) with (autosummarize = on)`,
    smallRunsIndex(storedRecords),
  ];
}

/** The last line that `smallRunsIndex` has of a run. */
const lastIndexedLine = 5000;

/**
 * Finds the records of a small run when they expire. The block index cannot: once new runs fill the room of expired ones,
 * each of its ranges spans all runs. A large load pays only for its first lines.
 */
export function smallRunsIndex(storedRecords: Fragment): Fragment {
  return sql`create index on ${storedRecords} (run) where line <= ${raw(String(lastIndexedLine))}`;
}

export function parentIndexes({ links, storedRecords, mentionsIndex }: IndexedNames): Fragment[] {
  // When references change, the table of links is created again. TSA is not, so it may already have its index.
  return [
    sql`create index on ${links} (parent_bsk)`,
    sql`create index if not exists ${mentionsIndex} on ${storedRecords} using gin (mentions) where mentions is not null`,
  ];
}

export function allIndexes(db: SqlDatabase, table: StoredTable): Fragment[] {
  const names = indexedNames(db, table);
  const parents = table.references.length > 0 ? parentIndexes(names) : [];
  return [
    ...keyIndexes(names),
    ...parents,
    ...listIndexes(db, table).values(),
    ...sampleForIndexes(db, table),
  ];
}

/** Not for a distributed table: Citus refuses the owner those shards that the transaction has written as a loader. */
export function indexAsAnyLoader(tx: SqlTransaction, table: StoredTable): void {
  const { db } = tx;
  const call = sql`${db.name('adm', 'index_table')}(${table.name})`;
  tx.script(ifOwnerElseCall(relationsOf(db, table).versions, join(allIndexes(db, table), ';\n'), call));
}

/** False on Citus, and for a table that belongs to a member of the owner's role, as after `SET FALSE`. */
export async function canAnyLoaderIndex(tx: SqlTransaction, table: StoredTable): Promise<boolean> {
  if (table.distributed) return false;
  const { db } = tx;
  const found = await tx.query(sql`
    select from pg_proc f, pg_class t
    where f.oid = ${withLiterals(db.name('adm', 'index_table'))}::regproc
      and t.oid = ${idOf(relationsOf(db, table).versions)} and pg_has_role(proowner, relowner, 'usage')`);
  return found.length > 0;
}

/** The function accepts only the name of a historised table, and does nothing if that has its indexes. */
export function createIndexFunction(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  const [psa, tsa] = [db.schema('psa'), db.schema('tsa')];
  const placeholders: IndexedNames = {
    versions: raw('%1$I.%3$I'),
    storedStatements: raw('%1$I.%4$I'),
    storedRecords: raw('%2$I.%4$I'),
    links: raw('%1$I.%5$I'),
    mentionsIndex: raw('%6$I'),
  };
  const run = (statements: readonly Fragment[]): Fragment => sql`
      execute format(${withLiterals(join(statements, '; '))},
                     ${psa}, ${tsa}, name, name || '_st', name || '_ht', name || ' idx')`;
  const body = sql`
    begin
      if not exists (select from ${db.name('adm', 'table_definition')} where table_name = name) then
        raise 'The table % is not one of history.', name using errcode = 'insufficient_privilege';
      end if;
      if exists (select from pg_index where indrelid = format('%I.%I', ${psa}, name || '_st')::regclass) then
        return;
      end if;${run(keyIndexes(placeholders))};
      if to_regclass(format('%I.%I', ${psa}, name || '_ht')) is null then
        return;
      end if;${run(parentIndexes(placeholders))};
    end`;
  return tx.script(sql`
    create function ${db.name('adm', 'index_table')}(name text) returns void
    language plpgsql security definer set search_path = pg_catalog, pg_temp as ${withLiterals(body)}`);
}
