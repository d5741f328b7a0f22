import { activity, stampUser, withBatch } from '@red/audit';
import { apply, defineWarehouse } from '@red/automation';
import { defineTable, within } from '@red/core';
import { raw } from '@red/core/internal';
import { applyRetention, defineErasure, erase, exportSubject, liftErasure, setRetention } from '@red/gdpr';
import { applyTable, editsOf, fuse, historise, put } from '@red/historisation';
import { codeCategory, findRuns, getRun, keyDomain } from '@red/registry';
import { grant, listGrants } from '@red/security-views';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import {
  asSuperuser,
  citusUrl,
  onEveryAdapter,
  onServer,
  serverUrl,
} from '../../../test/support/adapters.js';
import { connectAs, createRole } from '../../../test/support/roles.js';
import { expenses } from './expenses.js';
import { analyse, expectForgotten, personal } from './shop.js';

const pseudonym = expect.stringMatching(/^erased:[0-9a-f]{32}$/);
const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text', size: 'integer' } });

/** Edits, grants and defines a code as a user. Gives the function that reads who is now said to have done so. */
async function act(db, user, name, reason = 'none') {
  const edit = await put(db, item, { id: name, size: 1 }, { user, reason });
  await grant(db, { role: name, table: item, author: user });
  const codes = await codeCategory(db, { name, codes: ['a'] }, { user });
  return async () => {
    const { entries } = await activity(db, { tables: [editsOf(item)] });
    const entry = entries.find(({ run }) => run === edit.id);
    const users = [
      entry.user,
      (await getRun(db, edit.id)).user,
      (await listGrants(db, { role: name }))[0].author,
      (await codes.history())[0].user,
    ];
    return { users: [...new Set(users)], reason: entry.reason };
  };
}

onEveryAdapter('a subject of a historised table who has acted', (open) => {
  test('gets one pseudonym for all their names and fused keys, which nobody else has', async () => {
    const db = await open();
    const staff = defineTable({ name: 'staff', key: ['id'], columns: { id: 'integer', email: personal } });
    await applyTable(db, item);
    await historise(db, staff, [
      { id: 1, email: 'MARK@example.com' },
      { id: 2, email: 'MARK-2@example.com' },
      { id: 3, email: 'MARK-3@example.com' },
      { id: 13, email: 'bob@example.com' },
    ]);
    await fuse(db, staff, { keys: [{ id: 2 }], into: { id: 1 }, reason: 'same' });
    await expect(defineErasure(db, item, { actor: ['size'] })).rejects.toMatchObject({
      code: 'INVALID_OPTIONS',
    });
    await defineErasure(db, staff, { actor: ['id'], keyDomains: { badge: ['id'] } });
    const badges = await keyDomain(db, { name: 'badge', cacheSize: 0 });
    await badges.resolveMany([1, 13]);
    const readers = [];
    for (const [index, user] of ['1', 'MARK@example.com', '2', '3', '13'].entries())
      readers.push(await act(db, user, `n${index}`, '1 of 3 boxes'));

    expect((await exportSubject(db, staff, { id: 1 })).keyDomains).toEqual({
      badge: [{ key: ['1'], uid: 1 }],
    });
    expect((await erase(db, staff, [{ id: 1 }, { id: 3 }])).keyDomains).toEqual({ badge: 1 });
    const [byKey, byEmail, fused, other, bob] = await Promise.all(readers.map((read) => read()));
    expect(byKey).toEqual({ users: [pseudonym], reason: '1 of 3 boxes' });
    expect([byEmail, fused]).toEqual([byKey, byKey]);
    expect(other.users).toEqual([pseudonym]);
    expect(other.users).not.toEqual(byKey.users);
    expect(bob.users).toEqual(['13']);
    expect(await badges.naturalKeys([1, 2])).toEqual([pseudonym, '13']);
    await expectForgotten(db);
  });
});

onServer('a subject of a tracked table who has acted', (open) => {
  test('has one pseudonym in renamed audit fields, history, batches, runs and the feed, and a short id harms no text', async () => {
    const db = await open();
    const app = await expenses(db, {
      subject: { actor: ['id', 'user:{id}'], keyDomains: { login: ['email'], badge: ['id'] } },
      more: `create table app.tag (id int primary key, label text);
             create table app.memo (id int primary key, author text); insert into app.memo values (1, '7')`,
      tracking: {
        tag: { fields: { created_by: 'author', update_by: 'editor' } },
        memo: { fields: { created_by: 'author' }, takeOverFields: true },
      },
    });
    await applyTable(db, item);
    await app.as(
      '7',
      `insert into app.tag (id, label) values (1, 'a'), (2, 'b'); update app.claim set amount = 21 where id = 2`,
    );
    await app.as('17', `update app.tag set label = 'c' where id = 1`);
    await app.as('8', 'update app.tag set id = 3 where id = 2');
    await withBatch(db, { user: 'MARK@example.com' }, (tx) =>
      tx.query(raw(`update ${app.name('tag')} set label = 'd' where id = 1`)),
    );
    const own = await act(db, 'user:7', 'own', 'asked for by user 7');
    const others = await act(db, '7-eleven', 'others', '7 boxes on 7 May, invoice 7');
    await (await keyDomain(db, { name: 'badge' })).resolve(7);
    await (await keyDomain(db, { name: 'floor' })).resolve(7);
    await analyse(db);

    const { keyDomains } = await erase(db, app.users, { id: 7 });
    expect(keyDomains).toEqual({ badge: 1, login: 0 });
    expect(await (await keyDomain(db, { name: 'floor' })).naturalKey(1)).toBe('7');
    expect(await own()).toEqual({ users: [pseudonym], reason: 'asked for by user [erased]' });
    expect(await others()).toEqual({ users: ['7-eleven'], reason: '7 boxes on 7 May, invoice 7' });
    const [name] = (await own()).users;
    expect(await app.rows('select id, author, editor from app.tag')).toEqual([
      `1 ${name} ${name}`,
      `3 ${name} 8`,
    ]);
    expect(await app.rows('select author from app.memo')).toEqual([name]);
    expect(await app.rows('select distinct history_user from history.tag')).toEqual(['17', '8', name]);
    expect(await app.rows('select distinct author from history.tag where author is not null')).toEqual([
      name,
    ]);
    expect((await findRuns(db, { kind: 'batch' }))[0].user).toBe(name);
    expect((await activity(db, { user: ['7', 'MARK@example.com'] })).entries).toEqual([]);
    expect((await activity(db, { user: name })).entries).toHaveLength(4);
    expect(JSON.stringify(await activity(db, { limit: 100 }))).not.toMatch(/MARK|"7"|:7[,}]/);
    await expectForgotten(db);

    expect(await (await act(db, '7', 'late', '7 boxes'))()).toEqual({ users: [name], reason: '7 boxes' });
    await liftErasure(db, app.users, { id: 7 });
    expect((await (await act(db, '7', 'back'))()).users).toEqual(['7']);
  });

  test('is found in audit fields whose history has expired, but a name that another person has now stays theirs', async () => {
    const db = await open();
    const app = await expenses(db, {
      subject: { actor: ['id', 'email'] },
      more: 'create table app.tag (id int primary key)',
    });
    await app.as('7', 'insert into app.tag values (1)');
    await setRetention(db, { table: app.name('tag'), historyDays: 0 });
    await expect
      .poll(() => applyRetention(db).then(() => app.rows('select id from history.tag')))
      .toEqual([]);
    await app.run(`
      update app.users set email = 'desk@example.com' where id = 7; update app.users set email = 'MARK@example.com' where id = 7;
      update app.users set email = 'desk@example.com' where id = 8`);
    await app.as('desk@example.com', 'insert into app.tag values (2)');
    await erase(db, app.users, { id: 7 });
    expect(await app.rows('select created_by from app.tag')).toEqual(['desk@example.com', pseudonym]);
  });

  test("can erase themselves within the application's transaction, which then goes on under the pseudonym", async () => {
    const db = await open();
    const app = await expenses(db, { more: 'create table app.request (id int primary key, state text)' });
    const client = new pg.Client(serverUrl);
    await client.connect();
    onTestFinished(() => client.end());
    async function deleteAccount(end) {
      await client.query('begin');
      const tx = within(db, client);
      await stampUser(tx, 'MARK@example.com');
      await client.query(`insert into ${app.name('request')} values (1, 'open')`);
      await erase(tx, app.users, { id: 7 });
      await client.query(`update ${app.name('request')} set state = 'done'`);
      await client.query(end);
    }
    await deleteAccount('rollback');
    expect(await app.rows('select id from app.users')).toEqual(['7', '8']);
    await deleteAccount('commit');
    const { user } = (await findRuns(db, { kind: 'erasure' })).find(({ status }) => status === 'done');
    expect(user).toEqual(pseudonym);
    expect(await app.rows('select created_by, update_by from app.request')).toEqual([`${user} ${user}`]);
    await expectForgotten(db);
  });
});

asSuperuser.onServer('an erased user', (open) => {
  // A distributed table can have no applications.
  test.skipIf(citusUrl)("is kept out of the edits of an application's role, which cannot erase", async () => {
    const db = await open();
    const app = await expenses(db);
    const salary = defineTable({
      name: 'salary',
      key: ['id'],
      columns: { id: 'text', person: { type: 'integer', references: app.users }, iban: personal },
    });
    const role = await createRole(db);
    await apply(db, defineWarehouse({ tables: [salary], applications: [role] }));
    const service = await connectAs(db, role);
    await put(service, salary, { id: 'S7', person: 7, iban: 'MARK' }, { user: '7' });
    await expect(erase(service, app.users, { id: 7 })).rejects.toMatchObject({ code: 'PERMISSION_DENIED' });

    await erase(db, app.users, { id: 7 });
    const edit = await put(service, salary, { id: 'S8', person: 8, iban: 'DE1' }, { user: '7' });
    expect((await getRun(db, edit.id)).user).toEqual(pseudonym);
    await expect(put(service, salary, { id: 'S9', person: 7, iban: 'MARK' })).rejects.toMatchObject({
      code: 'EDIT_INEFFECTIVE',
    });
    await expectForgotten(db);
  });
});
