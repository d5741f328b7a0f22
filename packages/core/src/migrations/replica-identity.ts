import type { SqlTransaction } from '../database/database.js';
import { asSeparateStatements, oneConnectionPerWorker } from '../postgres/citus.js';
import { inSchemas, installedSchemas } from '../postgres/create-as-owner.js';
import { raw, sql } from '../sql/fragment.js';

/**
 * A migration step for the tables that have no primary key. In a database with a publication for all tables, Postgres
 * refuses UPDATE and DELETE on them until they have a replica identity. The WAL grows only under `wal_level = logical`.
 */
export async function setReplicaIdentities(tx: SqlTransaction): Promise<void> {
  const schemas = await installedSchemas(tx);
  const tables = await tx.query<{ name: string }>(sql`
    select c.oid::regclass as name
    from pg_class c
    where ${inSchemas('pg_class', schemas)} and relkind = 'r' and relreplident = 'd'
      and pg_has_role(relowner, 'usage') and not exists (select from pg_index where indrelid = c.oid and indisprimary)
    order by c.oid`);
  if (tables.length === 0) return;
  const statements = tables.map(({ name }) => sql`alter table ${raw(name)} replica identity full`);
  await tx.script(asSeparateStatements([oneConnectionPerWorker, ...statements]));
}
