import { trackTable } from '@red/audit';
import { defineTable } from '@red/core';
import {
  applyLedger,
  defineSubject,
  erase,
  exportLedger,
  exportSubject,
  releaseHolds,
  unlinkTable,
} from '@red/gdpr';
import { historise, versions } from '@red/historisation';
import { expect, test } from 'vitest';
import { onServer } from '../../../test/support/adapters.js';
import { expenses, trackedApplication } from './expenses.js';
import { day, expectForgotten, personal } from './shop.js';

/** The texts of an export that have a marker in them. */
async function exported(db, app, id, marker = /MARK[^"]*/g) {
  const { tables, tracked } = await exportSubject(db, app.users, { id });
  return [...new Set(JSON.stringify({ tables, tracked }).match(marker))].sort();
}
const remaining = ({ mayRemain }) =>
  mayRemain.map(({ table }) => table.replace(/^\w*(app|history)\./, '$1.'));

async function withHandles(db) {
  const app = await trackedApplication(
    db,
    `create table app.users (id text primary key, name text);
     create table app.claim (id int primary key, user_id text references app.users on update cascade, note text)`,
  );
  await defineSubject(db, app.users, { personal: ['name'] });
  await app.link('claim', 'users', 'user_id', { personal: ['note'] });
  return app;
}

onServer('a person whose primary key has changed', (open) => {
  test('is exported and erased under all their keys', async () => {
    const db = await open();
    const app = await withHandles(db);
    const columns = { id: 'text', user_id: { type: 'text', references: app.users }, iban: personal } as const;
    const salary = defineTable({ name: 'salary', key: ['id'], columns });
    await app.as(
      'MARK-1',
      `insert into app.users values ('MARK-1', 'MARK Lee'), ('bob', 'Bob');
       insert into app.claim values (1, 'MARK-1', 'MARK gone'), (2, 'bob', 'hotel'); delete from app.claim where id = 1;
       update app.users set id = id || '2', name = 'Renamed'; update app.users set id = 'MARK-3' where id = 'MARK-12'`,
    );
    await historise(db, salary, [{ id: 'S1', user_id: 'MARK-1', iban: 'MARK iban' }], day(1));
    expect(await exported(db, app, 'MARK-3', /(MARK |Bob)\w*/g)).toEqual([
      'MARK Lee',
      'MARK gone',
      'MARK iban',
    ]);

    expect(await erase(db, app.users, { id: 'MARK-3' })).toMatchObject({ unknown: 0, mayRemain: [] });
    await expectForgotten(db);
    expect(await app.rows('select name from history.users where name is not null')).toEqual(['Bob']);
  });

  test.each([
    ['ann2', 'shared', ['app.users']],
    ['shared', 'ann2', []],
  ])('is told from the next holder of the key, when %s is erased', async (erased, other, left) => {
    const db = await open();
    const app = await withHandles(db);
    const [ann, bob] = erased === 'ann2' ? ['MARK', 'KEEP'] : ['KEEP', 'MARK'];
    await app.run(`
      insert into app.users values ('shared', '${ann} name'), ('bob', '${bob} name');
      insert into app.claim values (1, 'shared', '${ann} 1'), (2, 'shared', '${ann} 2'), (3, 'bob', '${bob} 1');
      delete from app.claim where id = 2;
      update app.users set id = 'ann2' where id = 'shared'; update app.users set id = 'shared' where id = 'bob';
      update app.claim set note = '${bob} 2' where id = 3`);
    await app.as(other, `insert into app.claim values (4, null, 'stamped')`);
    const texts = (id) => exported(db, app, id, /(MARK|KEEP)[^"]*/g);
    expect(await texts(erased)).toEqual(['MARK 1', 'MARK 2', 'MARK name']);
    const { tracked } = await exportSubject(db, app.users, { id: other });

    expect(remaining(await erase(db, app.users, { id: erased }))).toEqual(left);
    await applyLedger(db, await exportLedger(db));
    await erase(db, app.users, { id: erased });
    await expectForgotten(db);
    expect(await texts(other)).toEqual(['KEEP 1', 'KEEP 2', 'KEEP name']);
    expect((await exportSubject(db, app.users, { id: other })).tracked).toEqual(tracked);
    expect(await app.rows('select created_by from app.claim where id = 4')).toEqual([other]);
  });
});

onServer('a row that has gone to another person', (open) => {
  test("takes nothing from the earlier owner's time into the next one's export, at any depth", async () => {
    const db = await open();
    const app = await expenses(db, {
      more: 'create table app.page (id int primary key, attachment int references app.attachment, body text)',
    });
    await app.link('page', 'attachment', 'attachment', { personal: ['body'] });
    const columns = {
      id: 'text',
      claim: { type: 'integer', references: app.name('claim') },
      memo: personal,
    } as const;
    const payment = defineTable({ name: 'payment', key: ['id'], columns });
    const pay = (memo, n) =>
      historise(
        db,
        payment,
        [
          { id: 'P1', claim: 1, memo: 'EARLY memo' },
          { id: 'P2', claim: 1, memo },
        ],
        day(n),
      );
    await pay('MARK memo', 1);
    await app.run(`
      insert into app.attachment values (3, 1, 'EARLY.pdf'); insert into app.page values (1, 1, 'MARK page');
      update app.claim set user_id = 8, note = 'BOB note' where id = 1;
      update app.page set body = 'BOB page'; update app.page set body = 'BOB page 2';
      update app.attachment set file = 'BOB.pdf' where id = 1`);
    await pay('later', 2);
    await pay('latest', 3);
    const ofBob = () => exported(db, app, 8, /(MARK|EARLY|BOB)[^"]*/g);
    const expected = ['BOB note', 'BOB page', 'BOB page 2', 'BOB.pdf'];
    expect(await ofBob()).toEqual(expected);

    expect(remaining(await erase(db, app.users, { id: 7 })).sort()).toEqual(['app.attachment', 'payment']);
    await expectForgotten(db);
    expect(await ofBob()).toEqual(expected);
    expect(await app.rows('select file from app.attachment where claim_id = 1')).toEqual([
      'BOB.pdf',
      'EARLY.pdf',
    ]);
    const memos = async (id) => new Set((await versions(db, payment, { id })).map(({ row }) => row.memo));
    expect(await memos('P1')).toEqual(new Set(['EARLY memo']));
    expect(await memos('P2')).toEqual(new Set([null, 'later', 'latest']));
  });
});

onServer('history from before a migration', (open) => {
  test('is exported and erased after its table was dropped or rebuilt, and what is out of reach is named', async () => {
    const db = await open();
    const app = await expenses(db, { more: 'create table app.log (id int primary key, line text)' });
    await app.as(
      '7',
      `insert into app.log values (1, 'started'); alter table app.claim add extra text default 'x';
       update app.claim set extra = 'MARK extra' where id = 1; update app.claim set amount = 0;
       update app.users set name = 'Renamed'; delete from app.attachment; delete from app.claim where id = 1;
       create table app.copy (id int primary key, email text); insert into app.copy select id, email from app.users;
       drop table app.log, app.attachment, app.claim, app.users; alter table app.copy rename to users`,
    );
    await trackTable(db, app.users);
    await defineSubject(db, app.users, { personal: ['email'] });
    const texts = ['MARK Lee', 'MARK extra', 'MARK taxi', 'MARK.pdf', 'MARK@example.com'];
    expect(await exported(db, app, 7)).toEqual(texts);

    const held = await erase(
      db,
      app.users,
      { id: 7 },
      { tables: { [app.users]: { holdUntil: '2999-01-01' } } },
    );
    expect(await exported(db, app, 7)).toEqual(texts);
    expect(remaining(await releaseHolds(db, held.id))).toEqual(['history.attachment', 'history.log']);
    await expectForgotten(db);
    expect(await app.rows('select left(history_user, 7) from history.log')).toEqual(['erased:']);
    expect(await app.rows('select note from history.claim where user_id = 8')).toEqual(['hotel']);
    expect(await app.rows('select file from history.attachment where file is not null')).toEqual([
      'bill.pdf',
    ]);
  });

  test('is erased after a table in the middle was rebuilt, and the table below it is named', async () => {
    const db = await open();
    const app = await expenses(db);
    await app.run(`
      update app.claim set amount = 0; create table app.copy (id int primary key, user_id int, note text);
      insert into app.copy select id, user_id, note from app.claim;
      drop table app.claim cascade; alter table app.copy rename to claim`);
    await trackTable(db, app.name('claim'));
    await app.link('claim', 'users', 'user_id', { personal: ['note'] });
    await app.link('attachment', 'claim', 'claim_id', { action: 'delete' });
    expect(remaining(await erase(db, app.users, { id: 7 }))).toEqual(['app.attachment']);
    await expectForgotten(db);
    expect(await app.rows('select note, approver from history.claim where amount > 0')).toEqual([
      'hotel null',
      'null 8',
    ]);
  });

  test("is found through the column that a link's column has replaced, or else is named", async () => {
    const db = await open();
    const app = await expenses(db);
    const replace = (table, from, to) =>
      app.run(`alter table app.${table} add next int; update app.${table} set next = ${from};
               alter table app.${table} drop ${from}; alter table app.${table} rename next to ${to}`);
    await app.run(`
      insert into app.claim values (3, 7, 8, 'MARK gone', 1), (4, 7, null, 'MARK moved', 1), (5, 8, 7, 'lunch', 1);
      insert into app.attachment values (3, 3, 'MARK cascaded'); delete from app.claim where id in (3, 5);
      update app.claim set user_id = 8, note = 'now mine' where id = 4`);
    await replace('claim', 'user_id', 'owner_id');
    await app.link('claim', 'users', 'owner_id');
    await replace('claim', 'approver', 'approver');
    await app.link('claim', 'users', 'approver');
    await replace('attachment', 'claim_id', 'claim_id');
    await app.link('attachment', 'claim', 'claim_id');
    expect(await exported(db, app, 8)).toEqual([]);
    expect(await exported(db, app, 7, /MARK [cgm]\w*/g)).toEqual([
      'MARK cascaded',
      'MARK gone',
      'MARK moved',
    ]);

    expect((await erase(db, app.users, { id: 7 })).mayRemain).toEqual([]);
    await expectForgotten(db);
    expect(
      await app.rows('select note, approver_dropped from history.claim where id = 5 and amount = 1'),
    ).toEqual(['lunch null']);
    await unlinkTable(db, app.name('claim'), app.users, { columns: ['owner_id'] });
    await app.link('claim', 'users', 'owner_id');
    expect(remaining(await erase(db, app.users, { id: 8 }, { preview: true }))).toEqual(['app.claim']);
  });
});
