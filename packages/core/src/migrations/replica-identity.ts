import type { Layer, SqlTransaction } from '../database/database.js';
import { asSeparateStatements, oneConnectionPerWorker } from '../postgres/citus.js';
import { inSchemas } from '../postgres/create-as-owner.js';
import { raw, sql } from '../sql/fragment.js';

/**
 * A migration step for the tables that have no primary key. In a database with a publication for all tables, Postgres
 * refuses UPDATE and DELETE on them until they have a replica identity. It adds to the log only under `wal_level = logical`.
 */
export async function setReplicaIdentities(tx: SqlTransaction): Promise<void> {
  // A schema under the name of a layer that is not installed is somebody else's.
  const layers = await tx.query<{ name: Layer }>(sql`select name from ${tx.db.name('adm', 'layer')}`);
  const schemas = [tx.db.schema('adm'), ...layers.map(({ name }) => tx.db.schema(name))];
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
