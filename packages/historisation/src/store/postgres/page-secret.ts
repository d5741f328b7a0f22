import { type Fragment, type SqlDatabase, type SqlTransaction, sql } from '@red/core';
import { grantToWriters } from '@red/core/internal';

/** Postgres draws the secret, so that a printed plan does not show it. */
export function createPageSecret(db: SqlDatabase): Fragment {
  const table = db.name('adm', 'page_secret');
  return sql`
    create table ${table} (secret text primary key);
    insert into ${table} values (concat(gen_random_uuid(), gen_random_uuid()));
    ${grantToWriters(db.name('adm', 'run'), sql`select on ${table}`)}`;
}

export async function readPageSecret(tx: SqlTransaction): Promise<string> {
  const known = tx.db.slot('historisation/page-secret', (): { secret?: string } => ({}));
  if (known.secret === undefined) {
    const [row] = await tx.query<{ secret: string }>(
      sql`select secret from ${tx.db.name('adm', 'page_secret')}`,
    );
    known.secret = (row as { secret: string }).secret;
  }
  return known.secret;
}
