import { type Fragment, identifier, type SqlDatabase, sql, type Transaction } from '@red/core';
import { join } from '@red/core/internal';
import { admitReaders, dimensionSuffix, hasDimension, storageOf } from '@red/historisation/internal';
import { splitTarget } from './grant-request.js';

/** The secured views that a table or a mart always has, with their schema. */
export function viewsOf(db: SqlDatabase, relation: string): { schema: string; views: Fragment[] } {
  const { kind, name } = splitTarget(relation);
  if (kind === 'mart') return { schema: db.schema('apv'), views: [db.name('apv', name)] };
  return {
    schema: db.schema('psv'),
    views: ['', '_ta', '_dr'].map((suffix) => db.name('psv', name + suffix)),
  };
}

/**
 * Gives a role the SQL privileges to query the secured views of these relations. Returns false if the database has no
 * such role. Its grants then work only in `readAs`.
 */
export async function admitRole(
  tx: Transaction,
  role: string,
  relations: readonly string[],
): Promise<boolean> {
  if (tx.kind === 'memory') return false;
  const found = await tx.query(sql`select 1 from pg_roles where rolname = ${role}`);
  if (found.length === 0) return false;
  const tables = await storageOf(tx).catalog.definitions();
  for (const relation of relations) {
    const { schema, views } = viewsOf(tx.db, relation);
    const { kind, name } = splitTarget(relation);
    if (kind === 'table' && hasDimension(name, tables)) views.push(tx.db.name('psv', name + dimensionSuffix));
    await tx.script(sql`
      grant usage on schema ${identifier(schema)} to ${identifier(role)};
      grant select on ${join(views)} to ${identifier(role)}`);
    await admitReaders(tx, views, role);
  }
  return true;
}
