import { type Fragment, identifier, sql } from '@red/core';
import { raw } from '@red/core/internal';
import type { SourceTable } from '../model/source-table.js';
import { isBusyOrGone, type SourceConnection } from './source-connection.js';

export interface Publication {
  readonly oid: number;
  /** It has every kind of change, and shows a partitioned table as one. */
  readonly isComplete: boolean;
}

export const publicationOptions =
  "publish = 'insert, update, delete, truncate', publish_via_partition_root = true";

export async function readPublication(
  source: SourceConnection,
  name: string,
): Promise<Publication | undefined> {
  const [row] = await source.query(sql`
    select oid, pubinsert and pubupdate and pubdelete and pubtruncate and pubviaroot as complete
    from pg_publication where pubname = ${name}`);
  return row && { oid: Number(row.oid), isComplete: row.complete === 't' };
}

export async function createPublication(source: SourceConnection, name: string): Promise<void> {
  await source.run(sql`create publication ${identifier(name)} with (${raw(publicationOptions)})`);
}

export async function dropPublication(source: SourceConnection, name: string): Promise<void> {
  await source.run(sql`drop publication if exists ${identifier(name)}`);
}

/**
 * Publishes the `wanted` tables, and takes out any other. It lists neither columns nor schemas: the first would keep the
 * application from changing its columns, and the second would publish a new table that has no key. False if a
 * table was busy, or has just been changed.
 */
export async function publishTables(
  source: SourceConnection,
  name: string,
  wanted: readonly SourceTable[],
): Promise<boolean> {
  const others = await source.query(sql`
    select prrelid::regclass::text as quoted from pg_publication_rel join pg_publication on pg_publication.oid = prpubid
    where pubname = ${name} and prrelid <> all(${wanted.map(({ oid }) => oid)}::oid[])`);
  for (const { quoted } of others) await alterPublication(source, name, 'drop', raw(quoted as string));
  const added = wanted.filter(({ publishedAs }) => publishedAs === undefined);
  for (const table of added)
    if (!(await alterPublication(source, name, 'add', identifier(table.schema, table.name)))) return false;
  return true;
}

export function unpublish(source: SourceConnection, name: string, table: SourceTable): Promise<boolean> {
  return alterPublication(source, name, 'drop', identifier(table.schema, table.name));
}

/** The lock keeps out only DDL and VACUUM. Autovacuum gives way after a second. */
async function alterPublication(
  source: SourceConnection,
  name: string,
  action: 'add' | 'drop',
  table: Fragment,
): Promise<boolean> {
  try {
    await source.run(sql`
      set local lock_timeout = '1500ms';
      alter publication ${identifier(name)} ${raw(action)} table only ${table}`);
    return true;
  } catch (error) {
    if (isBusyOrGone(error)) return false;
    throw error;
  }
}
