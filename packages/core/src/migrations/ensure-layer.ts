import type { Layer, SqlTransaction } from '../database/database.js';
import { hasCitus, revokeWorkersDefaults } from '../postgres/citus.js';
import { RedError } from '../red-error.js';
import { advise } from '../remedies/advice.js';
import { remedy } from '../remedies/remedy.js';
import { identifier, join, raw, sql } from '../sql/fragment.js';

export function foreignSchema(schema: string): RedError {
  return new RedError(
    'SCHEMA_NOT_OURS',
    advise`The schema "${schema}" exists, but RED did not create it and has left it alone. Connect with ${remedy.option('prefix')}, or use another database.`,
  );
}

/** Creates a schema that only its owner can use, whatever the database's default privileges say. */
export async function createPrivateSchema(tx: SqlTransaction, schema: string): Promise<void> {
  const [, hasWorkers, grantees] = await Promise.all([
    tx.script(sql`create schema ${identifier(schema)}`),
    hasCitus(tx),
    tx.query<{ role: string }>(sql`
      select distinct case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end as role
      from pg_namespace, aclexplode(nspacl) acl
      where nspname = ${schema} and acl.grantee <> nspowner`),
  ]);
  if (hasWorkers) await revokeWorkersDefaults(tx, 'schema', [identifier(schema)]);
  if (grantees.length === 0) return;
  await tx.script(
    sql`revoke all on schema ${identifier(schema)} from ${join(grantees.map(({ role }) => raw(role)))}`,
  );
}

/** Creates a layer's schema on first use. Call it from a migration, which holds the lock. */
export async function ensureLayer(tx: SqlTransaction, layer: Layer): Promise<void> {
  const schema = tx.db.schema(layer);
  const [found] = await tx.query<{ ours: string }>(sql`
    select exists (select from ${tx.db.name('adm', 'layer')} where name = ${layer}) as ours
    from pg_namespace where nspname = ${schema}`);
  if (found?.ours === 't') return;
  if (found) throw foreignSchema(schema);
  await createPrivateSchema(tx, schema);
  tx.query(sql`insert into ${tx.db.name('adm', 'layer')} values (${layer}) on conflict do nothing`);
}
