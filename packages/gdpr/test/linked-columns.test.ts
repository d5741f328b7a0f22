import { rowHistory, trackTable } from '@red/audit';
import { sql } from '@red/core';
import { raw } from '@red/core/internal';
import { applyRetention, erase, inventory, linkTable } from '@red/gdpr';
import { applyTable, historise } from '@red/historisation';
import { findRuns } from '@red/registry';
import { expect, test } from 'vitest';
import { onSqlAdapters } from '../../../test/support/adapters.js';
import { recordKnownColumns } from '../src/format/gdpr-version-2.js';
import {
  application,
  customer,
  day,
  expectForgotten,
  order,
  subject,
  theirs,
  withCustomers,
} from './shop.js';

onSqlAdapters('the columns of a linked table', (open) => {
  async function accounts(columns, link, more = '') {
    const db = await withCustomers(open);
    const app = await application(
      db,
      `create table app.account (id int primary key, owner text, ${columns}); ${more}`,
    );
    const name = app.name('account');
    await trackTable(db, name);
    const relink = (settings) => linkTable(db, name, { subject: customer, columns: ['owner'], ...settings });
    await relink(link);
    const rows = (list) => db.query(raw(`select ${list} from ${name} order by id`));
    return { db, app, name, relink, rows };
  }

  test('count as personal if they came later, until a link says that they are not', async () => {
    const { db, app, relink, rows } = await accounts('total int, body text, old text', {
      personal: ['body'],
    });
    await app.run(`
      alter table app.account rename total to amount;
      alter table app.account rename body to text;
      alter table app.account drop old, add old text, add phone text, add size text,
        add state text not null default 'new' check (state in ('new', 'MARK')), add born date, add nick text;
      insert into app.account (id, owner, amount, text, old, phone, size, state, born, nick)
      values (1, 'MARK-id', 5, 'MARK', 'MARK', 'MARK-1', 'XL', 'MARK', '1980-01-01', 'MARK');
      update app.account set phone = 'MARK-2';
      alter table app.account alter born set not null, alter nick set not null`);
    await expect(relink({})).rejects.toThrow('("state", "born", "nick")');
    await relink({
      personal: ['state', 'born', 'nick'],
      replace: { state: 'new', born: '0900-01-01', nick: '-' },
    });
    await relink({ notPersonal: ['size'] });
    expect(await findRuns(db, { kind: 'protection change' })).toHaveLength(1);
    const listed = (await inventory(db)).filter(({ kind }) => kind === 'tracked').map(({ column }) => column);
    expect(listed).toEqual(['state', 'born', 'nick', 'text', 'old', 'phone']);

    await erase(db, customer, subject);
    expect(await rows("amount, phone, size, state, born < '1000-01-01' as early")).toEqual([
      { amount: '5', phone: null, size: 'XL', state: 'new', early: 't' },
    ]);
    await expectForgotten(db);
  });

  test('stay personal, under the same rule, when the table is linked again with less', async () => {
    const { db, app, relink, rows } = await accounts('a text, b text not null', {
      personal: ['a', 'b'],
      replace: { b: '-' },
    });
    await app.run(`insert into app.account values (1, 'MARK-id', 'MARK', 'MARK')`);
    await relink({ personal: ['a'] });
    await erase(db, customer, subject);
    expect(await rows('a, b')).toEqual([{ a: null, b: '-' }]);
  });

  test('that came after a link of the first format count as personal too', async () => {
    const { db, app, rows } = await accounts('total int', {});
    await db.query(sql`update ${db.name('adm', 'subject_link')} set link = link - 'notPersonal'`);
    await app.run(`
      alter table app.account add phone text, alter total set not null;
      insert into app.account (id, owner, total, phone) values (1, 'MARK-id', 5, 'MARK')`);
    await db.transaction(recordKnownColumns);
    await erase(db, customer, subject);
    expect(await rows('total, phone')).toEqual([{ total: '5', phone: null }]);
  });

  test('that must be unique get a pseudonym for each row, the same in its history', async () => {
    const { db, app, name, rows } = await accounts(
      `email text not null unique check (email like '%@%'), login varchar(16) not null, card int not null unique`,
      { personal: ['email', 'login', 'card'], replace: { email: 'gone@example.com' } },
      'create unique index on app.account (lower(login))',
    );
    await app.run(`
      insert into app.account values (1, 'MARK-id', 'MARK@0', 'MARK1', 1), (2, 'MARK-id', 'MARK@2', 'MARK2', 2),
                                     (3, 'C2', 'MARK@3', 'MARK3', 3);
      update app.account set email = 'MARK@1' where id = 1`);
    await erase(db, customer, subject);
    await erase(db, customer, { id: 'C2' });

    const left = await rows('email, card::int < 0 as gone');
    expect(left).toEqual(
      Array(3).fill({ email: expect.stringMatching(/^erased-\w+-gone@example.com$/), gone: 't' }),
    );
    expect((await rowHistory(db, name, { id: 1 }))[0].after.email).toBe(left[0].email);
    await expectForgotten(db);
  });

  test('that refuse the change are named with their own table', async () => {
    const { db, app, name } = await accounts("mail text constraint has_at check (mail like '%@%')", {
      replace: { mail: 'gone' },
    });
    await app.run('create table app.note (id int primary key, owner text)');
    await trackTable(db, app.name('note'));
    await linkTable(db, app.name('note'), { subject: customer, columns: ['owner'] });
    await app.run(`insert into app.account values (1, 'C2', 'a@b'); insert into app.note values (1, 'C2')`);
    await expect(erase(db, customer, { id: 'C2' })).rejects.toMatchObject({
      code: 'ERASURE_BLOCKED',
      message: expect.stringMatching(`^The constraint "has_at" of ${name} refuses.*replace`),
    });
  });
});

onSqlAdapters('the linked rows of a sale that is loaded after the erasure', (open) => {
  async function erasedBeforeTheSale() {
    const db = await withCustomers(open);
    await applyTable(db, order);
    const app = await application(db, 'create table app.parcel (id int primary key, sale text, body text)');
    await trackTable(db, app.name('parcel'));
    await app.run(
      `insert into app.parcel values (1, 'O1', 'MARK-0'), (2, 'O2', 'two'); update app.parcel set body = 'MARK' where id = 1`,
    );
    await linkTable(db, app.name('parcel'), { subject: order, columns: ['sale'], personal: ['body'] });
    await erase(db, customer, subject);
    const bodies = async () =>
      (await db.query(raw(`select body from ${app.name('parcel')} order by id`))).map(({ body }) => body);
    return { db, bodies };
  }

  test('go with that load', async () => {
    const { db, bodies } = await erasedBeforeTheSale();
    await historise(db, order, [theirs], day(1));
    expect(await bodies()).toEqual([null, 'two']);
    await expectForgotten(db);
  });

  test('go with the next retention where the load could not reach them', async () => {
    const { db, bodies } = await erasedBeforeTheSale();
    const links = db.name('adm', 'subject_link');
    await db.query(sql`update ${links} set subject = 'away'`);
    await historise(db, order, [theirs], day(1));
    await db.query(sql`update ${links} set subject = 'order'`);
    expect(await bodies()).toEqual(['MARK', 'two']);
    await applyRetention(db);
    await expectForgotten(db);
  });
});
