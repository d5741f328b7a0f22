import { stampUser, trackTable } from '@red/audit';
import { raw } from '@red/core/internal';
import { defineSubject, linkTable } from '@red/gdpr';
import { application } from './shop.js';

/** Creates and tracks an application's tables. `tracking` has the options of those that are not tracked by default. */
export async function trackedApplication(db, statements, tracking = {}) {
  const app = await application(db, statements);
  for (const [, table] of statements.matchAll(/create table app\.(\w+)/g))
    if (tracking[table] !== false) await trackTable(db, app.name(table), tracking[table]);
  const qualified = (text) => text.replaceAll('app.', app.name(''));
  return {
    ...app,
    users: app.name('users'),
    /** Each row as its values with spaces between them, sorted. */
    rows: async (query) =>
      (await db.query(raw(qualified(query).replaceAll('history.', `${db.schema('history')}.`))))
        .map((row) => Object.values(row).map(String).join(' '))
        .sort(),
    as: (user, text) =>
      db.transaction(async (tx) => {
        await stampUser(tx, user);
        await tx.script(raw(qualified(text)));
      }),
    link: (table, subject, column, settings) =>
      linkTable(db, app.name(table), { subject: app.name(subject), columns: [column].flat(), ...settings }),
  };
}

/** Users 7 and 8. Everything of the first one's has "MARK" in it. */
export async function expenses(db, { subject = {}, more = '', tracking = {} } = {}) {
  const app = await trackedApplication(
    db,
    `create table app.users (id int primary key, email text not null unique, name text, manager int references app.users);
     create table app.claim (id int primary key, user_id int references app.users, approver int references app.users,
                             note text, amount int);
     create table app.attachment (id int primary key, claim_id int not null references app.claim on delete cascade, file text);
     ${more}`,
    tracking,
  );
  await app.run(`
    insert into app.users values (7, 'MARK@example.com', 'MARK Lee', null), (8, 'bob@example.com', 'Bob', 7);
    insert into app.claim values (1, 7, 8, 'MARK taxi', 10), (2, 8, 7, 'hotel', 20);
    insert into app.attachment values (1, 1, 'MARK.pdf'), (2, 2, 'bill.pdf')`);
  await defineSubject(db, app.users, { personal: ['email', 'name'], ...subject });
  await app.link('users', 'users', 'manager', { action: 'detach' });
  await app.link('claim', 'users', 'user_id', { personal: ['note'] });
  await app.link('claim', 'users', 'approver', { action: 'detach' });
  await app.link('attachment', 'claim', 'claim_id', { personal: ['file'], action: 'delete' });
  return app;
}
