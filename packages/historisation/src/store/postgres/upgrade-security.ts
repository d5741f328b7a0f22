import { type SqlTransaction, sql } from '@red/core';
import { join, oneConnectionPerWorker, raw, withLiterals } from '@red/core/internal';
import { viewPlacement } from '../../views/ddl/citus-views.js';
import { classifyStoredMarts } from './classify-stored-marts.js';

const retired = ['planned_rights', 'planned_state', 'rights_of', 'rights_state', 'typed_list', 'shard_rows'];

/**
 * What version 2 changes in the objects of @red/security-views. It is a step of their format, and also of the
 * historisation format, so that a process which only loads closes their leaks too. The second finds nothing to do.
 */
export async function upgradeSecurity(tx: SqlTransaction): Promise<void> {
  const queries = withLiterals(tx.db.name('adm', 'shard_query'));
  if ((await tx.query(sql`select 1 where to_regclass(${queries}) is not null`)).length === 0) return;
  await retireFirstViews(tx);
  await classifyStoredMarts(tx);
}

/** Their SQL let a reader's conditions meet hidden rows. The views stay, empty, until the upgrade rebuilds them. */
async function retireFirstViews(tx: SqlTransaction): Promise<void> {
  const { db } = tx;
  const functions = retired.map((name) => db.name('psa', name));
  const views = await tx.query<{ name: string; statement: string }>(sql`
    select c.oid::regclass as name,
           format('create or replace view %s %s as select %s where false', c.oid::regclass,
                  'with (' || array_to_string(reloptions, ', ') || ')',
                  (select string_agg(format('null::%s as %I', format_type(atttypid, atttypmod), attname), ', ' order by attnum)
                   from pg_attribute where attrelid = c.oid and attnum > 0)) as statement
    from pg_class c
    where c.oid = any(array(
      select (select ev_class from pg_rewrite where oid = d.objid) from pg_depend d
      where classid = 'pg_rewrite'::regclass and refclassid = 'pg_proc'::regclass
        and refobjid = any(${functions.map(withLiterals)}::regproc[]::oid[])))
    order by relname`);
  const placed = await viewPlacement(tx);
  const statements = [
    oneConnectionPerWorker,
    ...views.map(({ name, statement }) => placed(raw(name), raw(statement))),
    ...functions.map((name) => sql`drop function ${name}`),
    sql`drop table ${db.name('adm', 'shard_query')}`,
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
