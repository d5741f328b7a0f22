import { type SqlTransaction, sql } from '@red/core';
import { join, oneConnectionPerWorker, raw, withLiterals } from '@red/core/internal';
import { emptyViews } from '../../views/ddl/empty-views.js';
import { probeMart } from '../../views/marts/probe-mart.js';
import { saveMart, storedMarts } from '../../views/marts/stored-mart.js';

/**
 * Upgrades secured views and marts to version 2, which closes leaks in them. Both the `security` and the
 * `historisation` format run this step, so that a process which only loads does it too. The one that comes second finds
 * nothing to do.
 */
export async function upgradeSecurity(tx: SqlTransaction): Promise<void> {
  const queries = withLiterals(tx.db.name('adm', 'shard_query'));
  if ((await tx.query(sql`select 1 where to_regclass(${queries}) is not null`)).length === 0) return;
  await dropVersion1Functions(tx);
  await classifyStoredMarts(tx);
}

/** Drops version 1's functions, which leaked hidden rows. The views that call them are empty until the rebuild. */
async function dropVersion1Functions(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  const rights = ['planned_rights', 'planned_state', 'rights_of', 'rights_state'];
  const functions = [...rights, 'typed_list', 'shard_rows'].map((name) => db.name('psa', name));
  const views = await tx.query<{ name: string }>(sql`
    select distinct ev_class::regclass::text as name from pg_depend join pg_rewrite r on r.oid = objid
    where classid = 'pg_rewrite'::regclass and refclassid = 'pg_proc'::regclass
      and refobjid = any(${functions.map(withLiterals)}::regproc[]::oid[])
    order by 1 desc`);
  const names = views.map(({ name }) => raw(name));
  await tx.script(oneConnectionPerWorker);
  await emptyViews(tx, names);
  const statements = [
    ...functions.map((name) => sql`drop function ${name}`),
    sql`drop table ${db.name('adm', 'shard_query')}`,
    sql`alter table ${db.name('adm', 'secured_relation')} add column indexed_filters text[] not null default '{}'`,
    sql`
      -- What psa.secured_rows runs for a secured view, and for a lookup in it.
      create table ${db.name('adm', 'secured_query')} (
        schema_name text not null,
        view_name text not null,
        relation text not null,
        columns text[] not null,
        parameters_query text not null,
        rows_query text not null,
        reads_shards boolean not null,
        hides_errors boolean not null,
        search_path text not null,
        primary key (schema_name, view_name)
      )`,
  ];
  await tx.script(join(statements, ';\n'));
}

/** Version 1 recorded neither the functions and personal columns that a mart reads, nor `subject: false`. */
export async function classifyStoredMarts(tx: SqlTransaction): Promise<void> {
  for (const mart of await storedMarts(tx)) {
    const probe = await probeMart(tx, { ...mart, materialised: true });
    // The SQL may name an object that was renamed since. The view still works, so keep it and treat the mart as opaque.
    const reads = typeof probe === 'string' ? { ...mart.reads, opaque: ['its SQL'] } : probe.reads;
    // Only a mart that said `subject: false` could name a personal column in its SQL and have no subject.
    const text = mart.sql.toLowerCase();
    const namesPersonal = reads.personal?.some(({ column }) => text.includes(column.toLowerCase()));
    const impersonal = !mart.subject && !reads.opaque && namesPersonal;
    await saveMart(tx, { ...mart, reads, ...(impersonal && { impersonal }) });
  }
}
