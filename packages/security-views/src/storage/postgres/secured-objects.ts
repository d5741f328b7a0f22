import { type Fragment, identifier, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import {
  admitReaders,
  installSecuredViews,
  securedName,
  securedRelations,
  storageOf,
} from '@red/historisation/internal';
import { splitTarget } from '../../grants/grant-request.js';
import { bindGrants } from './role-binding.js';

/** The views through which a table or a mart is read. */
export function viewsOf(db: SqlDatabase, relation: string): { schema: string; views: Fragment[] } {
  const { kind, name } = splitTarget(relation);
  const [layer, suffixes] =
    kind === 'mart' ? (['apv', ['']] as const) : (['psv', ['', '_ta', '_dr']] as const);
  return { schema: db.schema(layer), views: suffixes.map((suffix) => db.name(layer, name + suffix)) };
}

export async function secureRelations(tx: SqlTransaction, relations: readonly string[]): Promise<void> {
  const secured = await securedRelations(tx);
  const added = relations.filter((relation) => !secured.has(relation));
  if (added.length === 0) return;
  await tx.query(sql`insert into ${tx.db.name('adm', 'secured_relation')} select unnest(${added}::text[])`);
  const tables = await storageOf(tx).catalog.definitions();
  await installSecuredViews(
    tx,
    tables.filter(({ name }) => added.includes(securedName(name))),
    tables,
  );
}

/** Lets a role query the views. A role that the database does not have is one for `readAs` alone. */
export async function admitRole(
  tx: SqlTransaction,
  role: string,
  relations: readonly string[],
): Promise<void> {
  const found = await tx.query(sql`select 1 from pg_roles where rolname = ${role}`);
  if (found.length === 0) return;
  await bindGrants(tx, role);
  for (const relation of relations) {
    const { schema, views } = viewsOf(tx.db, relation);
    await tx.script(sql`
      grant usage on schema ${identifier(schema)} to ${identifier(role)};
      grant select on ${join(views)} to ${identifier(role)}`);
    await admitReaders(tx, views, role);
  }
}
