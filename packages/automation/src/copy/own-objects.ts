import { type Fragment, type SqlDatabase, type SqlQueries, sql } from '@red/core';
import type { Layer } from '@red/core/internal';

/** The layers whose schemas the warehouse has. */
export async function installedLayers(db: SqlDatabase, queries: SqlQueries): Promise<Layer[]> {
  const rows = await queries.query<{ name: Layer }>(
    sql`select name from ${db.name('adm', 'layer')} order by 1`,
  );
  return ['adm', ...rows.map(({ name }) => name)];
}

/**
 * A WITH clause that lists the relations and functions of these schemas, as `relation` and `routine`. It leaves out
 * the trigger functions of an application's tracked tables.
 */
export function withOwnObjects(schemas: readonly string[]): Fragment {
  return sql`
    with relation as (
      select c.*, nspname, format('%I.%I', nspname, relname) as label
      from pg_class c join pg_namespace n on n.oid = relnamespace
      where nspname = any(${schemas}::name[])
    ),
    routine as (
      select p.*, nspname, p.oid::regprocedure::text as label
      from pg_proc p join pg_namespace n on n.oid = pronamespace
      where nspname = any(${schemas}::name[])
        and not (prorettype = 'trigger'::regtype and proname ~ '^(capture|stamp)_[0-9]+$')
    )`;
}

/** The relations and functions of these schemas, each as `schema.name` without quotes. */
export async function objectNames(queries: SqlQueries, schemas: readonly string[]): Promise<Set<string>> {
  const rows = await queries.query<{ name: string }>(sql`
    ${withOwnObjects(schemas)}
    select nspname || '.' || relname as name from relation union select nspname || '.' || proname from routine`);
  return new Set(rows.map(({ name }) => name));
}
