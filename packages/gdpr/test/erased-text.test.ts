import { trackTable, withBatch } from '@red/audit';
import { csv } from '@red/connectors';
import { connect, defineTable, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { erase, liftErasure, linkTable } from '@red/gdpr';
import { historise, read, rejects, reverse } from '@red/historisation';
import { codeCategory, findRuns, keyDomain, runLog, withRun } from '@red/registry';
import {
  applyMarts,
  defineMart,
  defineTableGroup,
  grant,
  listGrants,
  readAs,
  refreshMarts,
} from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, onServer, ownerUrl, scratchFile } from '../../../test/support/adapters.js';
import {
  analyse,
  application,
  customer,
  expectForgotten,
  expectStored,
  order,
  personal,
  ship,
  subject,
  theirs,
  withCustomers,
} from './shop.js';

const people = (type) =>
  defineTable({
    name: 'customer',
    key: ['id'],
    columns: { id: type, name: personal, email: personal, city: personal, store: type },
    rowsBy: ['id', 'store', 'city', 'email'],
  });
const [byText, byNumber] = [people('text'), people('integer')];
const ann = { name: 'Ann Müller', email: 'ann@example.com', city: 'Leeds', store: null };
const bob = { name: 'Bob Ray', email: 'mary.ann@example.com', city: 'Leeds', store: null };
const delta = { mode: 'delta', force: true } as const;

/** What an erasure leaves of each text, as the reason for reversing a load of the table. */
async function reasonsAfter(db, table, key, texts) {
  const reversals = [];
  for (const reason of texts)
    reversals.push(await reverse(db, (await historise(db, table, [], delta)).id, { reason }));
  await erase(db, table, key);
  const logs = await Promise.all(reversals.map(({ id }) => runLog(db, { run: id })));
  return logs.map(([{ details }]) => details.reason);
}

onEveryAdapter('an erased person in text', (open) => {
  test('is found by key and by personal values, as whole words, and others keep theirs', async () => {
    const db = await open();
    await historise(db, byText, [
      { id: 'C1', ...ann },
      { id: 'C12', ...bob },
    ]);
    const texts = {
      'C1 and C12 asked; see export_C1.csv': '[erased] and C12 asked; see export_[erased].csv',
      'ANN MÜLLER rang,\nann_müller wrote': '[erased] rang,\n[erased] wrote',
      'From <ann@example.com>, not mary.ann@example.com or joann@example.com':
        'From <[erased]>, not mary.ann@example.com or joann@example.com',
      'The office in Leeds sent c1 and AC1': 'The office in Leeds sent c1 and AC1',
    };
    expect(await reasonsAfter(db, byText, { id: 'C1' }, Object.keys(texts))).toEqual(Object.values(texts));
  });

  test('is found by a small number only where that can be meant', async () => {
    const db = await open();
    await historise(db, byNumber, [
      { id: 7, ...ann },
      { id: 17, ...bob },
    ]);
    const chore = await withRun(db, { kind: 'chore', parameters: { customerId: 7, attempt: 7 } }, (run) =>
      run.log('7 files came for customer 7'),
    );
    const texts = {
      'Asked for by 7, not 17 or 70': 'Asked for by [erased], not 17 or 70',
      'Run 7 of 2026-03-7 at 7:30 cost 7.50': 'Run 7 of 2026-03-7 at 7:30 cost 7.50',
    };
    expect(await reasonsAfter(db, byNumber, { id: 7 }, Object.keys(texts))).toEqual(Object.values(texts));
    expect((await runLog(db, { run: chore.id }))[1].message).toBe('7 files came for customer [erased]');
    expect((await findRuns(db, { kind: 'chore' }))[0].parameters).toEqual({
      customerId: '[erased]',
      attempt: 7,
    });
  });

  test('is found by the parts of a composite key, and their tenant stays', async () => {
    const db = await open();
    const member = defineTable({
      name: 'member',
      key: ['tenant', 'no'],
      columns: { tenant: 'text', no: 'integer' },
    });
    await historise(db, member, [
      { tenant: 'acme', no: 7 },
      { tenant: 'acme', no: 8 },
      { tenant: 'beta', no: 7 },
    ]);
    expect(
      await reasonsAfter(db, member, { tenant: 'acme', no: 7 }, ['acme/7 left', 'acme/8 and more', 'beta 7']),
    ).toEqual(['[erased]/[erased] left', 'acme/8 and more', 'beta 7']);
    const later = await withRun(db, { kind: 'chore' }, (run) => {
      for (const text of ['Mail from (acme, 7).', 'acme/8 stays']) run.log(text);
    });
    expect((await runLog(db, { run: later.id })).slice(1, 3).map(({ message }) => message)).toEqual([
      'Mail from ([erased], [erased]).',
      'acme/8 stays',
    ]);
  });

  test('leaves codes, keys, grants and the log alone where the same word or number means something else', async () => {
    const db = await open();
    const matches = ['10115', 'Jordan'].map((value) => ({ value, code: 'JO' }));
    const country = await codeCategory(db, {
      name: 'country',
      codes: [{ code: 'JO', name: 'Jordan' }],
      matches,
    });
    const products = await keyDomain(db, { name: 'product' });
    const product = await products.resolve('10115');
    await historise(db, byNumber, [
      { id: 10115, ...ann, name: 'Jordan', city: 'Held' },
      { id: 17, ...bob },
    ]);
    const rows = { city: ['Held', 'Jordan'], store: ['10115'] };
    await grant(db, { role: 'area', table: byNumber, rows });
    const held = await historise(db, byNumber, [{ ...bob, id: 'x' }]).catch(({ details }) => details.run);

    expect(await reasonsAfter(db, byNumber, { id: 10115 }, ['Jordan (10115) asked'])).toEqual([
      '[erased] ([erased]) asked',
    ]);
    expect((await country.get('JO')).name).toBe('Jordan');
    expect(await country.matches()).toMatchObject(matches);
    expect(await (await keyDomain(db, { name: 'product' })).naturalKey(product)).toBe('10115');
    expect((await runLog(db, { run: held })).at(-1).code).toBe('DELIVERY_HELD');
    await grant(db, { role: 'later', table: byNumber, rows });
    expect((await listGrants(db)).map((each) => each.rows)).toEqual([rows, rows]);
    await historise(db, byNumber, [{ ...bob, id: 18, city: 'Held', store: 10115 }], delta);
    expect(await readAs(db, 'area', byNumber)).toMatchObject([{ id: 18 }]);
  });

  test('stays in a grant as a city that only they lived in, and leaves it as a name that each has alone', async () => {
    const db = await open();
    const others = [...'abcdefghij'].map((name) => ({ ...bob, id: name, email: `user${name}` }));
    await historise(db, byText, [{ id: 'C1', ...ann, city: 'New York', email: 'annlee' }, ...others]);
    await grant(db, { role: 'r', table: byText, rows: { city: ['New York'], email: ['annlee', 'usera'] } });
    await erase(db, byText, { id: 'C1' });
    expect((await listGrants(db))[0].rows).toEqual({ city: ['New York'], email: ['usera'] });
  });

  test('leaves the grant on a tenant whose only member they were', async () => {
    const db = await open();
    const columns = { tenant: 'text', no: 'integer' } as const;
    const member = defineTable({ name: 'member', key: ['tenant', 'no'], columns, rowsBy: ['tenant'] });
    await historise(db, member, [{ tenant: 'T7', no: 1 }]);
    await grant(db, { role: 'r', table: member, rows: { tenant: ['T7'] } });
    await erase(db, member, { tenant: 'T7', no: 1 });
    await historise(db, member, [{ tenant: 'T7', no: 2 }]);
    expect(await readAs(db, 'r', member)).toEqual([{ tenant: 'T7', no: 2 }]);
  });

  test('leaves the grants that list them, which never widen', async () => {
    const db = await open();
    await historise(db, byNumber, [
      { id: 7, ...ann },
      { id: 17, ...bob },
    ]);
    await defineTableGroup(db, { name: 'people', tables: [byNumber] });
    const given = {
      both: { table: byNumber, rows: { id: [7, 17] } },
      only: { group: 'people', rows: { id: [7] } },
      mail: { table: byNumber, rows: { email: [ann.email] } },
      city: { table: byNumber, rows: { city: ['Leeds'] } },
      store: { table: byNumber, rows: { store: [7] } },
    };
    const give = async () => {
      for (const [role, request] of Object.entries(given)) await grant(db, { role, ...request });
    };
    const lists = async () => (await listGrants(db)).map(({ rows }) => rows);
    await give();
    await erase(db, byNumber, { id: 7 });

    const left = [{ id: ['17'] }, { id: [] }, { email: [] }, { city: ['Leeds'] }, { store: ['7'] }];
    expect(await lists()).toEqual(left);
    const seen = async (role) => (await readAs(db, role, byNumber)).map(({ id }) => Number(id));
    expect(await Promise.all(['both', 'only', 'mail', 'city'].map(seen))).toEqual([[17], [], [], [17]]);

    // A definition that still lists the key gives the same grants again.
    given.mail.rows.email = [];
    await give();
    expect(await lists()).toEqual(left);
  });

  test('takes the rejects without a key that name them, also later ones', async () => {
    const db = await open();
    await historise(db, byText, [
      { id: 'C1', ...ann },
      { id: 'C12', ...bob },
    ]);
    const load = (...lines) =>
      historise(
        db,
        byText,
        csv(scratchFile('c.csv', ['id,name,email,city,store', ...lines, ''].join('\n'))),
        {
          ...delta,
          businessDate: `2026-03-0${lines.length}`,
        },
      );
    await load(',,ann@example.com,,', ',see C1,,,', ',see C12,,Leeds,');
    expect((await erase(db, byText, { id: 'C1' })).tables.customer.rejects).toBe(2);
    expect((await load(',again C1,,,', ',again C12,,,')).counts).toMatchObject({
      suppressed: 1,
      rejected: 1,
    });
    expect((await rejects(db, byText)).map(({ fields }) => fields.name)).toEqual(['see C12', 'again C12']);
  });

  test('does not let a full delivery end a key through a reject that is kept out', async () => {
    const db = await withCustomers(open);
    await erase(db, customer, subject);
    const rows = [
      { id: null, email: null, note: `C2, sent by ${subject.id}`, born: null },
      { id: 'C3', email: null, note: null, born: null },
    ];
    await expect(historise(db, customer, rows)).rejects.toMatchObject({ code: 'DELIVERY_HELD' });
    await expectForgotten(db);
  });

  test('leaves the name of a file, which is still found and enters only once', async () => {
    const db = await withCustomers(open);
    const path = scratchFile('MARK-1@example.com.csv', 'id,email,note,born\nC3,,,\n');
    const load = (ifLoaded) =>
      historise(db, customer, csv(path), { ...delta, businessDate: '2026-04-01', ifLoaded });
    const { id } = await load();
    await erase(db, customer, subject);
    expect(await findRuns(db, { file: 'MARK-1@example.com.csv' })).toMatchObject([
      { id, file: { name: expect.stringMatching(/^erased:/) } },
    ]);
    await expect(load()).rejects.toMatchObject({ code: 'ALREADY_LOADED' });
    expect((await load('skip')).status).toBe('skipped');
    await load('reverse');
    await expectForgotten(db);
  });

  test('leaves a cursor, and the source is then read from where nothing is missed', async () => {
    const db = await withCustomers(open);
    const starts = [];
    const poll = (last) => {
      const since = (start) =>
        starts.push(start) && Object.assign([], { cursor: () => last, memo: () => `was ${last}` });
      return historise(db, customer, { cursorName: `of ${subject.id}`, since }, { mode: 'delta' });
    };
    await poll(subject.id);
    await erase(db, customer, subject);
    for (const last of ['C2', subject.id, 'N1']) await poll(last);
    expect(starts).toEqual([undefined, undefined, 'C2', 'C2']);
    await expectForgotten(db);
  });

  test('keeps their number in a key domain of the application', async () => {
    const db = await withCustomers(open);
    const visitors = await keyDomain(db, { name: 'visitors' });
    const uid = await visitors.resolve('MARK-1@example.com');
    await erase(db, customer, subject);
    expect(await (await keyDomain(db, { name: 'visitors' })).lookup('MARK-1@example.com')).toBe(uid);
    await expectForgotten(db);
  });

  test('is found by a value that only a later load shows to be theirs', async () => {
    const db = await withCustomers(open);
    await historise(db, order, [{ ...theirs, id: 'O2' }]);
    await historise(db, ship, [{ id: 'P', sale: 'O1', phone: 'MARK-555' }], { user: 'called MARK-555' });
    await erase(db, customer, subject);
    await expectStored(db, 'adm.run');
    await historise(db, order, [theirs], delta);
    await expectForgotten(db);
  });

  test('stays where a preview found them, and may be named again once the erasure is lifted', async () => {
    const db = await withCustomers(open);
    const note = () => withRun(db, { kind: 'chore', user: subject.id }, () => {});
    const users = async () => (await findRuns(db, { kind: 'chore' })).map(({ user }) => user);
    await note();
    await erase(db, customer, subject, { preview: true });
    expect(await users()).toEqual([subject.id]);
    await erase(db, customer, subject);
    await liftErasure(db, customer, subject);
    await note();
    expect(await users()).toEqual([subject.id, expect.stringMatching(/^erased:[0-9a-f]{32}$/)]);
    expect(await read(db, customer)).toHaveLength(1);
  });
});

onServer('an erased person in text', (open) => {
  test('leaves the statistics of a log whose entries are gone', async () => {
    const db = await withCustomers(open);
    for (const _ of [1, 2]) await withRun(db, { kind: 'chore' }, (run) => run.log(`${subject.id} rang`));
    await analyse(db);
    await db.query(sql`delete from ${db.name('adm', 'run_log')} where code = 'MESSAGE'`);
    await expectStored(db, 'statistics of adm.run_log.message');
    await erase(db, customer, subject);
    await expectForgotten(db);
  });

  test('is found by a personal value of a linked table', async () => {
    const db = await withCustomers(open);
    const app = await application(
      db,
      `create table app.ticket (id int primary key, owner text, phone text, city text);
      insert into app.ticket values (1, 'MARK-id', 'MARK 555', 'Leeds'), (2, 'C2', '556', 'Leeds')`,
    );
    await trackTable(db, app.name('ticket'));
    await linkTable(db, app.name('ticket'), {
      subject: customer,
      columns: ['owner'],
      personal: ['phone', 'city'],
    });
    expect(await reasonsAfter(db, customer, subject, ['MARK 555 in Leeds'])).toEqual(['[erased] in Leeds']);
  });

  test('leaves a mart that reads who changed a linked table', async () => {
    const db = await withCustomers(open);
    const app = await application(db, 'create table app.ticket (id int primary key, owner text)');
    const ticket = app.name('ticket');
    await trackTable(db, ticket);
    await linkTable(db, ticket, { subject: customer, columns: ['owner'], personal: [] });
    await withBatch(db, { user: subject.id }, (tx) =>
      tx.query(raw(`insert into ${ticket} (id, owner) values (1, 'MARK-id'), (2, 'C2')`)),
    );
    const authors = { name: 'authors', sql: `select created_by from ${ticket}`, materialised: true };
    await applyMarts(db, [defineMart({ ...authors, subject: false })]);
    await refreshMarts(db);
    await expectStored(db, 'apb.authors');
    await erase(db, customer, subject);
    await expectForgotten(db);
  });

  test('leaves marts and their grants also where only a later load shows a value to be theirs', async () => {
    const db = await withCustomers(open);
    await historise(db, order, [{ ...theirs, id: 'O2' }]);
    await historise(db, ship, [{ id: 'P', sale: 'O1', phone: 'MARK-555' }], { user: 'called MARK-555' });
    const stored = { materialised: true, subject: false } as const;
    const phones = defineMart({
      ...stored,
      name: 'phones',
      sql: ({ psb }) => `select phone from ${psb}.ship`,
      rowsBy: ['phone'],
    });
    const users = defineMart({
      ...stored,
      name: 'users',
      sql: `select user_name from ${db.schema('adm')}.run`,
    });
    await applyMarts(db, [phones, users]);
    await refreshMarts(db);
    await grant(db, { role: 'caller', mart: phones, rows: { phone: ['MARK-555'] } });
    await erase(db, customer, subject);
    await expectStored(db, 'apb.phones', 'apb.users', 'adm.access_grant');
    await historise(db, order, [theirs], delta);
    await expectForgotten(db);
  });

  test('leaves the match codes that another handle has read', async () => {
    const db = await withCustomers(open);
    const other = await connect(ownerUrl, { prefix: db.schema('adm').slice(0, -4) });
    onTestFinished(() => other.close());
    const matches = [subject.id, 'aid'].map((value) => ({ value, code: 'help' }));
    const topics = await codeCategory(other, { name: 'topic', codes: ['help'], matches });
    expect(await topics.matches()).toHaveLength(2);
    await erase(db, customer, subject);
    expect(await topics.matches()).toMatchObject([{ value: 'aid' }]);
  });
});
