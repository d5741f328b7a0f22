import { trackTable } from '@red/audit';
import { raw } from '@red/core/internal';
import { defineSubject, linkTable } from '@red/gdpr';
import { expect, test } from 'vitest';
import { onServer } from '../../../test/support/adapters.js';
import { trackedApplication } from '../../gdpr/test/expenses.js';
import { shell } from './shell.js';

onServer("the command on an application's users", (open) => {
  test('proposes links whose calls work, and then exports and erases a user', async () => {
    const db = await open();
    const app = await trackedApplication(
      db,
      `create table app.users (id int primary key, email text, boss int references app.users);
       create table app.claim (id int primary key, owner int not null references app.users, approver int references app.users,
                               note text, state text not null default 'new' check (state <> ''));
       create table app."Odd'file" (id int primary key, claim int references app.claim on delete cascade, name text);
       create index on app.claim (owner);
       insert into app.users values (7, 'ann@example.com', null); insert into app.claim values (1, 7, null, 'taxi')`,
    );
    const { red, done } = shell({}, { database: db });
    const listed = await done(`propose-links ${app.users} --format csv`);
    expect(listed.stdout.replaceAll(app.name(''), '').trim().split('\r\n').slice(1)).toEqual([
      'claim,owner,users,undecided,note,unlinked',
      'claim,approver,users,undecided,note,unlinked',
      'users,boss,users,detach,"",unlinked',
      `"""Odd'file""",claim,claim,delete,name,untracked`,
    ]);
    expect(listed.stderr).toMatch(/no index on .?approver/);
    expect(listed.stderr).toContain('Several keys could say');
    expect(listed.stderr).not.toMatch(/no index on .?owner/);

    expect((await red(`erase ${app.users} 7 --yes`)).stderr).toContain('defineSubject() in a program');
    await defineSubject(db, app.users, { personal: ['email'] });
    const { stdout: printed } = await done(`propose-links ${app.users} --code`);
    const calls = printed.replace('undecided', 'anonymise').replace('undecided', 'detach');
    await new Function('db', 'trackTable', 'linkTable', `return (async () => { ${calls} })()`)(
      db,
      trackTable,
      linkTable,
    );
    expect((await done(`propose-links ${app.users} --code`)).stdout).toBe('');

    expect((await done(`export-subject ${app.users} 7 --format csv`)).stdout).toContain('note,taxi');
    expect((await done(`erase ${app.users} 7 --yes`)).stdout).toMatch(/users .*1 retained/);
    expect(await app.rows('select note, state from app.claim')).toEqual(['null new']);
  });

  test('takes the name of a table in the schema public without that schema', async () => {
    const db = await open();
    const name = `${db.schema('adm')}_users`;
    await db.query(raw(`create table public.${name} (id int primary key, email text)`));
    try {
      await db.query(raw(`insert into public.${name} values (1, 'ann@example.com')`));
      await trackTable(db, name);
      await defineSubject(db, name, { personal: ['email'] });
      const { red, done } = shell({}, { database: db });
      expect((await done(`export-subject ${name} 1`)).stdout).toContain('ann@example.com');
      expect((await red(`export-subject ${name}x 1`)).stderr).toContain('The warehouse has no table');
    } finally {
      await db.query(raw(`drop table public.${name}`));
    }
  });
});
