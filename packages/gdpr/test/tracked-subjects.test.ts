import { currentInstant, readAt } from '@red/audit';
import { defineTable, inMemory } from '@red/core';
import { joinTransaction, raw } from '@red/core/internal';
import {
  applyLedger,
  applyRetention,
  defineErasure,
  defineSubject,
  erase,
  exportLedger,
  exportSubject,
  inventory,
  liftErasure,
  liftRestriction,
  linkTable,
  proposeLinks,
  releaseHolds,
  restrict,
  setRetention,
  unlinkTable,
} from '@red/gdpr';
import { historise, missingReferences, read } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import { expect, test } from 'vitest';
import { onServer, onSqlAdapters } from '../../../test/support/adapters.js';
import { expenses, trackedApplication } from './expenses.js';
import { analyse, customer, day, expectForgotten, personal, subject, withCustomers } from './shop.js';

const ann = { id: 7 };
const failure = (code, text = '') => ({ code, message: expect.stringContaining(text) });

onSqlAdapters('a subject that is a row of a tracked table', (open) => {
  test('is exported and erased through several tables, with rows that are only in history', async () => {
    const db = await open();
    const app = await expenses(db);
    await app.run(`
      insert into app.claim values (3, 7, null, 'MARK gone', 30), (4, 7, null, 'MARK moved', 40);
      insert into app.attachment values (3, 3, 'MARK cascaded'), (4, 4, 'MARK removed'), (5, 4, 'stays with the claim');
      delete from app.claim where id = 3;
      delete from app.attachment where id = 4;
      update app.claim set user_id = 8, note = 'now mine' where id = 4;
      update app.users set email = 'MARK-2@example.com' where id = 7`);
    const then = await currentInstant(db);
    await app.run(`update app.claim set amount = 41 where id = 4`);
    await analyse(db);

    const exported = await exportSubject(db, app.users, ann);
    expect(exported.keys).toEqual([{ id: '7' }]);
    const ids = ({ rows, history }) => [rows.map(({ id }) => id), history.map(({ row }) => row.id)];
    expect(Object.values(exported.tracked).map(ids)).toEqual([
      [[7], [7]],
      [[1], [3, 4]],
      [
        [1, 5],
        [3, 4],
      ],
    ]);

    const preview = await erase(db, app.users, ann, { preview: true });
    const receipt = await erase(db, app.users, ann);
    expect(receipt).toMatchObject({ subjects: 1, unknown: 0, tracked: preview.tracked, unlinked: {} });
    expect(await app.rows('select id, manager from app.users')).toEqual(['8 null']);
    expect(await app.rows('select id, user_id, approver, note, amount from app.claim')).toEqual([
      '1 null 8 null 10',
      '2 8 null hotel 20',
      '4 8 null now mine 41',
    ]);
    expect(await app.rows('select file from app.attachment')).toEqual(['bill.pdf', 'stays with the claim']);
    expect(await app.rows('select id from history.claim where 7 in (user_id, approver)')).toEqual([]);
    expect((await readAt(db, app.name('claim'), then)).at(-1)).toMatchObject({
      note: 'now mine',
      amount: 40,
    });
    await expectForgotten(db);
    expect((await erase(db, app.users, [ann, { id: 99 }])).unknown).toBe(1);
  });
});

onServer('a subject that is a row of a tracked table', (open) => {
  test("stays as a blank row while another person's row needs it, and no cascade takes that row", async () => {
    const db = await open();
    const app = await expenses(db, {
      more: `
        alter table app.claim alter user_id set not null;
        alter table app.users add favourite int references app.claim, add bio text not null default 'none';
        create table app.comment (id int primary key, claim_id int not null references app.claim on delete cascade,
          author int not null references app.users on delete cascade, body text,
          answers int references app.comment on delete cascade);
        create table app.session (token text, user_id int references app.users on delete cascade)`,
      tracking: { session: false },
    });
    await app.run(`
      update app.users set favourite = 1; update app.users set bio = 'MARK undeclared' where id = 7;
      insert into app.session values ('MARK', 7), ('b', 8);
      insert into app.comment values (1, 1, 7, 'MARK asks', null), (2, 1, 8, 'Bob answers', 1), (3, 2, 7, 'MARK', null)`);
    const deleting = { tables: { [app.name('claim')]: { action: 'delete' } } } as const;
    await app.link('users', 'claim', 'favourite', { action: 'detach' });
    await expect(erase(db, app.users, ann, deleting)).rejects.toMatchObject(
      failure('ERASURE_BLOCKED', 'comment'),
    );

    for (const { table, link, status } of await proposeLinks(db, app.users))
      if (status === 'unlinked') await linkTable(db, table, { ...link, action: 'delete' });
    const { tracked, unlinked } = await erase(db, app.users, ann, deleting);
    expect([tracked[app.users].retained, tracked[app.name('claim')].retained]).toEqual([1, 1]);
    expect(unlinked).toEqual({ [app.name('session')]: ['user_id'] });
    expect(await app.rows('select id, claim_id, author, body, answers from app.comment')).toEqual([
      '2 1 8 Bob answers null',
    ]);
    expect(await app.rows('select user_id < 0 as gone, amount from app.claim')).toEqual(['f 20', 't null']);
    expect(await app.rows('select id < 0 as gone, name, bio from app.users')).toEqual([
      'f Bob none',
      't null none',
    ]);
    expect(await app.rows('select token from app.session')).toEqual(['b']);
    await expectForgotten(db);
  });

  test("is not erased if a cascade or a trigger would take another person's rows, or keep theirs", async () => {
    const db = await open();
    const app = await expenses(db, {
      more: `create table app.follows (fan int references app.users on delete cascade,
                                       star int references app.users on delete cascade)`,
      tracking: { follows: false },
    });
    await app.run('insert into app.follows values (8, 7)');
    await expect(erase(db, app.users, ann)).rejects.toMatchObject(
      failure('ERASURE_BLOCKED', "another person's"),
    );
    await app.run(`
      drop table app.follows;
      create function app.keep() returns trigger language plpgsql as 'begin return null; end';
      create trigger keep before delete on app.attachment for each row execute function app.keep()`);
    await expect(erase(db, app.users, ann)).rejects.toMatchObject(failure('ERASURE_BLOCKED', 'has skipped'));
    expect(await app.rows('select id from app.users')).toEqual(['7', '8']);
  });

  test('leads on to historised tables, also below its other rows, and stays out of later loads', async () => {
    const db = await open();
    const app = await expenses(db);
    const to = (table) => ({ type: 'integer', references: app.name(table) }) as const;
    const profile = defineTable({
      name: 'profile',
      key: ['user_id'],
      columns: { user_id: to('users'), iban: personal },
    });
    const payment = defineTable({
      name: 'payment',
      key: ['id'],
      columns: { id: 'text', claim: to('claim'), memo: personal },
    });
    const profiles = [
      { user_id: 7, iban: 'MARK' },
      { user_id: 8, iban: 'DE1' },
    ];
    const payments = [
      { id: 'P1', claim: 1, memo: 'MARK' },
      { id: 'P2', claim: 2, memo: 'hotel' },
    ];
    await historise(db, profile, profiles, day(1));
    await historise(db, payment, payments, day(1));
    await defineErasure(db, profile, { action: 'delete' });
    expect(await missingReferences(db, profile)).toEqual([]);

    const { tables } = await exportSubject(db, app.users, ann);
    expect(Object.values(tables).map(({ versions }) => versions.map(({ row }) => row))).toEqual([
      [profiles[0]],
      [payments[0]],
    ]);
    await grant(db, { role: 'clerk', table: profile, reveal: ['iban'] });
    const shown = async () => (await readAs(db, 'clerk', profile)).map(({ iban }) => iban).sort();
    expect(await restrict(db, app.users, ann)).toBe(1);
    expect(await shown()).toEqual(['DE1']);
    await liftRestriction(db, app.users, ann);
    expect(await shown()).toEqual(['DE1', 'MARK']);

    expect((await erase(db, app.users, ann)).unconnected).toEqual({});
    await expectForgotten(db);
    expect((await historise(db, profile, profiles, day(2))).counts.suppressed).toBe(1);
    await historise(db, payment, [...payments, { id: 'P3', claim: 1, memo: 'MARK' }], day(2));
    expect((await read(db, payment)).map(({ memo }) => memo)).toEqual([null, 'hotel', null]);
    await expectForgotten(db);
    expect(await liftErasure(db, app.users, ann)).toBe(1);
    expect((await historise(db, profile, profiles, day(3))).counts.suppressed).toBe(0);
  });

  test('keeps the way to rows under a legal hold, through retention too, until the hold ends', async () => {
    const db = await open();
    const app = await expenses(db);
    const tables = { [app.name('attachment')]: { holdUntil: '2999-01-01' } };
    const { id, holds } = await erase(db, app.users, ann, { tables });
    expect(holds).toEqual({ [app.name('attachment')]: '2999-01-01' });
    expect(await app.rows('select name from app.users where id = 7')).toEqual(['null']);
    expect(await app.rows('select user_id, note from app.claim where id = 1')).toEqual(['7 null']);

    await setRetention(db, { table: app.name('claim'), liveDays: 0 });
    await expect
      .poll(() => applyRetention(db).then(() => app.rows('select file from app.attachment')))
      .toEqual(['MARK.pdf']);
    await releaseHolds(db, id);
    expect(await app.rows('select id from app.users')).toEqual(['8']);
    await expectForgotten(db);
  });

  test('is erased again from a restored database, but a new person with the same key is left alone', async () => {
    const db = await open();
    const app = await expenses(db);
    await app.as('7', 'update app.claim set amount = 21 where id = 2');
    const authors = () => app.rows('select update_by from app.claim where id = 2');
    // What a rollback leaves is what a restore would.
    let [ledger, pseudonym] = [];
    await expect(
      db.transaction(async (tx) => {
        await erase(joinTransaction(tx), app.users, ann);
        ledger = await exportLedger(joinTransaction(tx));
        [{ pseudonym }] = await tx.query(
          raw(`select update_by as pseudonym from ${app.name('claim')} where id = 2`),
        );
        throw new Error('restore');
      }),
    ).rejects.toThrow('restore');
    expect(await authors()).toEqual(['7']);
    await applyLedger(db, ledger);
    expect(await authors()).toEqual([pseudonym]);
    await expectForgotten(db);

    await app.run(`insert into app.users values (7, 'new@example.com', 'New', null)`);
    await app.link('claim', 'users', 'user_id', { personal: ['amount'] });
    expect(await app.rows('select name from app.users')).toEqual(['Bob', 'New']);
  });

  test('may have a composite, a generated or a short text key, and links to other unique columns', async () => {
    const db = await open();
    const app = await trackedApplication(
      db,
      `create table app.users (tenant text, id varchar(24), email text unique, primary key (tenant, id));
       create table app.member (tenant text not null, user_id varchar(24), team int, primary key (tenant, user_id, team),
                                foreign key (tenant, user_id) references app.users);
       create table app.shift (id int primary key, tenant text not null, user_id varchar(24) not null, team int not null, note text,
                               foreign key (tenant, user_id, team) references app.member);
       create table app.mail (id int primary key, address text not null references app.users (email), body text);
       create table app.staff (id int primary key generated always as identity, name text);
       create table app.badge (id int primary key, staff int not null references app.staff, photo text)`,
    );
    await app.run(`
      insert into app.users values ('acme', 'MARK', 'MARK@x'), ('acme', 'bob', 'bob@x');
      insert into app.member values ('acme', 'MARK', 1), ('acme', 'bob', 1);
      insert into app.shift values (1, 'acme', 'MARK', 1, 'MARK'), (2, 'acme', 'bob', 1, 'late');
      insert into app.mail values (1, 'MARK@x', 'MARK'), (2, 'bob@x', 'hello');
      insert into app.staff (name) values ('MARK'); insert into app.badge values (1, 1, 'MARK')`);
    await expect(defineSubject(db, app.users, { personal: [] })).rejects.toMatchObject(
      failure('INVALID_OPTIONS', '`actor`'),
    );
    await defineSubject(db, app.users, { personal: ['email'], actor: ['{tenant}/{id}'] });
    await defineSubject(db, app.name('staff'), { personal: ['name'] });
    for (const root of ['users', 'staff'])
      for (const { table, link } of await proposeLinks(db, app.name(root))) await linkTable(db, table, link);

    await erase(db, app.users, { tenant: 'acme', id: 'MARK' });
    await erase(db, app.name('staff'), { id: 1 });
    expect(await app.rows('select tenant, left(user_id, 7), note from app.shift')).toEqual([
      'acme bob late',
      'acme erased: null',
    ]);
    expect(await app.rows('select staff, photo from app.badge')).toEqual(['1 null']);
    await expectForgotten(db);
  });

  test('follows a renamed table or column, and says what a link or a call lacks', async () => {
    const db = await open();
    const app = await expenses(db);
    await expect(erase(inMemory(), 'public.users', ann)).rejects.toMatchObject({ code: 'NEEDS_DATABASE' });
    await expect(erase(db, app.name('claim'), ann)).rejects.toMatchObject(
      failure('TABLE_NOT_FOUND', 'defineSubject'),
    );
    await expect(erase(db, app.users, { id: 'x' })).rejects.toMatchObject({ code: 'INVALID_VALUE' });
    for (const [call, problem] of [
      [() => app.link('claim', 'users', 'note', { subjectColumns: ['name'] }), 'not unique'],
      [() => app.link('claim', 'users', ['user_id', 'amount']), 'it names 2 columns'],
      [() => defineSubject(db, app.users, { personal: [], actor: ['user:{nick}'] }), 'no column "nick"'],
      [
        () => defineSubject(db, app.users, { personal: [], keyDomains: { 'table:x': ['id'] } }),
        'of your own',
      ],
      [() => defineSubject(db, app.name('claim'), { personal: [] }), 'act under their keys already'],
    ])
      await expect(call()).rejects.toMatchObject(failure('INVALID_OPTIONS', problem));

    await app.run('alter table app.users rename to people; alter table app.claim rename user_id to claimant');
    await expect(erase(db, app.name('people'), ann)).rejects.toMatchObject({ code: 'UNKNOWN_COLUMN' });
    await app.link('claim', 'people', 'claimant');
    await unlinkTable(db, app.name('claim'), app.name('people'), { columns: ['approver'] });
    await expect(erase(db, app.name('people'), ann)).rejects.toMatchObject(
      failure('ERASURE_BLOCKED', 'claim_approver_fkey'),
    );
    await app.link('claim', 'people', 'approver', { action: 'detach' });
    expect((await inventory(db)).map(({ column }) => column)).toEqual(['file', 'note', 'email', 'name']);
    expect((await erase(db, app.name('people'), ann)).table).toBe(app.users);
    await expectForgotten(db);
  });
});

onServer('a subject of a historised table', (open) => {
  test('is followed through several tracked tables too', async () => {
    const db = await withCustomers(open);
    const app = await trackedApplication(
      db,
      `create table app.cart (id int primary key, owner text);
       create table app.line (id int primary key, cart int references app.cart, wish text)`,
    );
    await app.run(`
      insert into app.cart values (1, 'MARK-id'), (2, 'C2'); insert into app.line values (1, 1, 'MARK'), (2, 2, 'red')`);
    await linkTable(db, app.name('cart'), { subject: customer, columns: ['owner'], action: 'delete' });
    await app.link('line', 'cart', 'cart', { personal: ['wish'] });
    await erase(db, customer, subject);
    expect(await app.rows('select cart, wish from app.line')).toEqual(['2 red', 'null null']);
    await expectForgotten(db);
  });
});
