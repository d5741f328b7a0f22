import { RedError, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { type Advice, advise } from '@red/core/internal';
import { withOwnObjects } from './own-objects.js';

export function copyBlocked(problem: string, advice: string | Advice, objects: readonly string[]): RedError {
  const message = advise`${problem}. Nothing was changed. ${advice}.`;
  return new RedError('COPY_BLOCKED', message, { details: { objects } });
}

/** The packages that have installed their tables. Core does not count, because opening a database installs it. */
export async function usedFormats(tx: SqlTransaction): Promise<string[]> {
  const rows = await tx.query<{ component: string }>(
    sql`select distinct component from ${tx.db.name('adm', 'red_migration')} where component <> 'core'`,
  );
  return rows.map(({ component }) => component);
}

export function targetInUse(db: SqlDatabase): RedError {
  return new RedError(
    'TARGET_NOT_EMPTY',
    `The target holds a warehouse already, in the schema "${db.schema('adm')}" and its layers. Nothing was changed. ` +
      'Copy to a new folder, database or prefix, and use it for nothing before.',
  );
}

/** Refuses objects in the warehouse's schemas that the copy cannot recreate, so that nothing is lost unnoticed. */
export async function refuseUnknownObjects(tx: SqlTransaction, schemas: readonly string[]): Promise<void> {
  const found = await tx.query<{ name: string }>(sql`
    ${withOwnObjects(schemas)}
    select pg_describe_object(catalogue, id, 0) as name
    from (
      select classid, objid from pg_depend join pg_namespace n on (n.tableoid, n.oid) = (refclassid, refobjid)
      where nspname = any(${schemas}::name[])
        and classid <> all('{pg_class, pg_proc, pg_default_acl, pg_publication_namespace}'::regclass[])
      union
      select 'pg_class'::regclass, oid from relation
      where relkind not in ('r', 'v', 'S', 'i') or relrowsecurity or relhassubclass or relispartition
      union
      select 'pg_proc'::regclass, oid from routine where prokind not in ('f', 'p')
      union
      select rule.tableoid, rule.oid from pg_rewrite rule join relation r on r.oid = ev_class where rulename <> '_RETURN'
    ) unknown (catalogue, id)
    order by 1`);
  if (found.length === 0) return;
  const names = found.map(({ name }) => name);
  throw copyBlocked(
    `The warehouse's schemas hold what a copy cannot make again: ${names.join(', ')}`,
    'Move that to a schema of your own, or use pg_dump',
    names,
  );
}

export async function refuseShards(tx: SqlTransaction, schemas: readonly string[]): Promise<void> {
  if ((await tx.query(sql`select 1 from pg_extension where extname = 'citus'`)).length === 0) return;
  const found = await tx.query<{ label: string }>(sql`
    ${withOwnObjects(schemas)}
    select label from relation r join pg_dist_partition on logicalrelid = r.oid and partmethod = 'h' order by 1`);
  if (found.length === 0) return;
  const names = found.map(({ label }) => label);
  throw copyBlocked(
    `Citus has no snapshot across the shards of ${names.join(', ')}`,
    'Move a cluster with the backups of its nodes',
    names,
  );
}

/** The relations with a geometry column. */
export async function usersOfPostgis(tx: SqlTransaction, schemas: readonly string[]): Promise<string[]> {
  const found = await tx.query<{ label: string }>(sql`
    ${withOwnObjects(schemas)}
    select distinct label
    from relation r join pg_attribute on attrelid = r.oid join pg_type t on t.oid = atttypid
    where relkind = 'r' and typname = 'geometry' order by 1`);
  return found.map(({ label }) => label);
}
