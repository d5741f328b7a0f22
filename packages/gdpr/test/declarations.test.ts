import { inMemory } from '@red/core';
import {
  applyLedger,
  defineErasure,
  defineSubject,
  erase,
  exportLedger,
  exportSubject,
  linkTable,
  proposeLinks,
  releaseHolds,
  unlinkTable,
} from '@red/gdpr';
import { findRuns } from '@red/registry';
import { expect, test } from 'vitest';
import { onServer } from '../../../test/support/adapters.js';
import { expenses, trackedApplication } from './expenses.js';
import { customer, expectForgotten, subject, withCustomers } from './shop.js';

const ann = { id: 7 };
const holdUntil = '2999-01-01';
const failure = (code, text) => ({ code, message: expect.stringMatching(text) });

async function linkProposed(db, app) {
  for (const { table, link } of await proposeLinks(db, app.users)) await linkTable(db, table, link);
}

onServer("the declarations for an application's users", (open) => {
  test('are not guessed where several keys could own a row', async () => {
    const db = await open();
    const app = await trackedApplication(
      db,
      `create table app.users (id int primary key, email text);
       create table app.staff (id int primary key);
       create table app.post (id int primary key, user_id int not null references app.users, body text);
       create table app.comment (id int primary key, post_id int not null references app.post,
                                 user_id int references app.users on delete set null, body text);
       create table app.review (id int primary key, staff int references app.staff, reviewer int references app.users);
       insert into app.users values (7, 'MARK'), (8, 'bob');
       insert into app.post values (1, 7, 'MARK'), (2, 8, 'news');
       insert into app.comment values (1, 1, 8, 'by Bob'), (2, 2, 7, 'MARK')`,
    );
    await defineSubject(db, app.users, { personal: ['email'] });
    await defineSubject(db, app.name('staff'), { personal: [], actor: [] });
    const actions = async () =>
      (await proposeLinks(db, app.users)).map(({ foreignKey, link }) => `${foreignKey} ${link.action}`);
    expect(await actions()).toEqual([
      'comment_user_id_fkey undecided',
      'post_user_id_fkey anonymise',
      'review_reviewer_fkey undecided',
      'comment_post_id_fkey undecided',
    ]);
    await expect(linkProposed(db, app)).rejects.toMatchObject(
      failure('INVALID_OPTIONS', /user_id.*undecided/),
    );

    await app.link('review', 'users', 'reviewer', { action: 'detach' });
    await app.link('comment', 'post', 'post_id', { action: 'detach' });
    await linkProposed(db, app);
    const { tracked } = await exportSubject(db, app.users, ann);
    expect(tracked[app.name('comment')].rows).toMatchObject([{ id: 2 }]);
    await erase(db, app.users, ann);
    expect(await app.rows('select id, body from app.comment')).toEqual(['1 by Bob', '2 null']);
    await expectForgotten(db);
  });

  test('keep a legal hold when they are repeated, until one ends it', async () => {
    const db = await open();
    const app = await expenses(db);
    const claim = app.name('claim');
    await app.link('claim', 'users', 'user_id', { holdUntil });
    await defineSubject(db, app.users, { personal: [], holdUntil });
    await defineSubject(db, app.users, { personal: [] });
    await linkProposed(db, app);
    const { holds } = await erase(db, app.users, ann, { tables: { [claim]: { holdUntil: undefined } } });
    expect(holds).toEqual({ [app.users]: holdUntil, [claim]: holdUntil });
    expect(await app.rows('select note from app.claim')).toEqual(['MARK taxi', 'hotel']);
    expect(await findRuns(db, { kind: 'protection change' })).toEqual([]);

    await app.link('claim', 'users', 'user_id', { holdUntil: '2998-01-01' });
    await app.link('claim', 'users', 'user_id', { holdUntil: null });
    expect(await findRuns(db, { kind: 'protection change' })).toHaveLength(2);
    expect((await erase(db, app.users, { id: 8 })).holds).toEqual({ [app.users]: holdUntil });
  });

  test('must say what a new column is before an erasure would falsify it', async () => {
    const db = await open();
    const app = await expenses(db);
    const { id } = await erase(db, app.users, { id: 99 }, { tables: { [app.name('claim')]: { holdUntil } } });
    await app.run(`
      alter table app.users add age int;
      alter table app.claim add net numeric not null default 0, add status text not null default 'open', add born date, add memo text;
      update app.claim set net = 99.5, status = 'paid', born = '1980-01-01', memo = 'MARK' where id = 1`);
    const unclear = /\("net", "status", "born"\).*notPersonal/;
    await defineSubject(db, app.users, { personal: [] });
    await expect(linkProposed(db, app)).rejects.toMatchObject(failure('INVALID_OPTIONS', unclear));
    const ledger = await exportLedger(db);
    for (const call of [
      () => erase(db, app.users, ann),
      () => releaseHolds(db, id),
      () => applyLedger(db, ledger),
    ])
      await expect(call()).rejects.toMatchObject(failure('ERASURE_BLOCKED', unclear));

    await app.link('claim', 'users', 'user_id', { personal: ['born'], notPersonal: ['net', 'status'] });
    await linkProposed(db, app);
    await erase(db, app.users, ann);
    expect(await app.rows('select net, status, born, memo from app.claim where id = 1')).toEqual([
      '99.5 paid null null',
    ]);
    await expectForgotten(db);
  });

  test('must give a value to a checked column of a row that has to stay', async () => {
    const db = await open();
    const app = await trackedApplication(
      db,
      `create table app.org (id int primary key);
       create table app.users (id int primary key, org int not null references app.org,
         phone text not null check (phone like '%+%'), fax text check (fax like '+%'),
         role text not null default 'member' check (role in ('member', 'MARK')));
       create table app.claim (id int primary key, user_id int not null references app.users);
       insert into app.org values (1); insert into app.users values (7, 1, '+MARK', '+MARK', 'MARK');
       insert into app.claim values (1, 7)`,
    );
    await app.run(`update app.users set phone = '+MARK-2'`);
    await defineSubject(db, app.users, { personal: [] });
    await linkProposed(db, app);
    await expect(erase(db, app.users, ann)).rejects.toMatchObject(
      failure('ERASURE_BLOCKED', /users_phone_check.*With defineSubject\(\), give.*replace/),
    );
    await defineSubject(db, app.users, { personal: [], replace: { phone: '+0' } });
    expect((await erase(db, app.users, ann)).tracked[app.users].retained).toBe(1);
    expect(await app.rows('select org, phone, fax, role from app.users')).toEqual(['1 +0 null member']);
    await expectForgotten(db);

    await unlinkTable(db, app.users);
    await expect(applyLedger(db, await exportLedger(db))).rejects.toMatchObject(
      failure('TABLE_NOT_FOUND', /defineSubject/),
    );
  });
});

test("a historised table's legal hold outlasts a rule that leaves it out", async () => {
  const db = await withCustomers(async () => inMemory());
  const holds = async () => (await erase(db, customer, subject, { preview: true })).holds;
  await defineErasure(db, customer, { holdUntil });
  await defineErasure(db, customer, { action: 'delete' });
  await defineErasure(db, customer, { holdUntil: '2998-01-01' }, { keepProtection: true });
  expect(await holds()).toEqual({ customer: holdUntil });
  await defineErasure(db, customer, { holdUntil: null });
  expect(await holds()).toEqual({});
  expect(await findRuns(db, { kind: 'protection change' })).toHaveLength(1);
});
