import { type Fragment, type SqlDatabase, type SqlQueries, sql } from '@red/core';
import { grantToWriters } from '@red/core/internal';

/** Postgres draws the secret, so that a printed plan does not show it. */
export function createPageSecret(db: SqlDatabase): Fragment {
  const table = db.name('adm', 'page_secret');
  return sql`
    create table ${table} (secret text primary key);
    insert into ${table} values (concat(gen_random_uuid(), gen_random_uuid()));
    ${grantToWriters(db.name('adm', 'run'), sql`select on ${table}`)}`;
}

export async function readPageSecret(db: SqlDatabase, queries: SqlQueries): Promise<string> {
  const known = db.slot('historisation/page-secret', (): { secret?: string } => ({}));
  if (known.secret === undefined) {
    const [row] = await queries.query<{ secret: string }>(
      sql`select secret from ${db.name('adm', 'page_secret')}`,
    );
    known.secret = (row as { secret: string }).secret;
  }
  return known.secret;
}
