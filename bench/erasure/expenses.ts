import { trackTable } from '@red/audit';
import type { SqlDatabase } from '@red/core';
import { raw } from '@red/core/internal';
import { defineSubject, linkTable, proposeLinks } from '@red/gdpr';

export const claimsPerUser = 10;

/** Tracked and linked tables in a schema of their own. Each user has changed their ten claims, which have an attachment each. */
export async function createExpenses(db: SqlDatabase, schema: string, claims: number): Promise<void> {
  const run = (text: string): Promise<void> =>
    db.transaction((tx) => tx.script(raw(text.replaceAll('app.', `${schema}.`))));
  const users = claims / claimsPerUser;
  await run(`
    create schema ${schema};
    create table app.users (id integer primary key, email text not null unique, name text);
    create table app.claim (id integer primary key, user_id integer not null, note text, total integer);
    create table app.attachment (id integer primary key, claim_id integer not null, file text)`);
  for (const table of ['users', 'claim', 'attachment']) await trackTable(db, `${schema}.${table}`);
  await run(`
    insert into app.users select n, 'u' || n || '@example.com', 'Name ' || n from generate_series(0, ${users - 1}) n;
    insert into app.claim select n, n % ${users}, 'Note ' || n, 1 from generate_series(1, ${claims}) n;
    insert into app.attachment select n, n, 'file-' || n from generate_series(1, ${claims}) n;
    create index on app.claim (user_id);
    create index on app.attachment (claim_id);
    alter table app.claim add foreign key (user_id) references app.users;
    alter table app.attachment add foreign key (claim_id) references app.claim on delete cascade;
    analyze app.claim;
    do $$ begin
      for person in 0..${users - 1} loop
        perform set_config('${db.schema('adm')}.user_name', person::text, true);
        update app.claim set total = 2 where user_id = person;
      end loop;
    end $$`);
  await defineSubject(db, `${schema}.users`, { personal: ['email', 'name'] });
  for (const { table, link } of await proposeLinks(db, `${schema}.users`)) await linkTable(db, table, link);
}
