import { defineTable } from '@red/core';
import {
  applyTable,
  correct,
  dropColumn,
  historise,
  historiseAll,
  put,
  read,
  rejects,
  remove,
  replayRejects,
  reverse,
  storedTables,
  update,
  verify,
} from '@red/historisation';
import { getRun, runLog } from '@red/registry';
import { describe, expect, test } from 'vitest';
import { onEveryAdapter, onServer, onSqlAdapters, openMemory } from '../../../test/support/adapters.js';
import { day, failure, file } from './support/deliveries.js';

const account = (checks, more = {}) =>
  defineTable({
    name: 'account',
    key: ['id'],
    columns: { id: 'text', email: 'text', amount: { type: 'numeric', optional: true } },
    checks,
    ...more,
  });
/** `A:x:5` is the account A with the email x and the amount 5. */
const rows = (text) =>
  text.split(' ').map((word) => {
    const [id, email, amount = '1'] = word.split(':');
    return { id, email: email || null, amount };
  });
const load = (db, table, date, text, options = {}) =>
  historise(db, table, rows(text), { businessDate: day(date), ...options });
const emails = async (db, table, date = 20) =>
  (await read(db, table, { on: day(date), orderBy: 'id' }))
    .map(({ id, email }) => `${id}:${email ?? ''}`)
    .join(' ');
const listed = async (db, table, run) =>
  (await rejects(db, table, { run })).map(({ fields, code }) => `${fields.id} ${code}`);
const warnings = async (db, run) =>
  (await runLog(db, { run }))
    .filter(({ level }) => level === 'warning')
    .map(({ code, message }) => `${code} ${message}`);

const unique = (onFail?) => ({ one_email: { unique: 'email', onFail } });
const positive = (onFail?) => ({ positive: { rule: ({ amount }) => Number(amount) > 0, onFail } });

onEveryAdapter('a unique check', (open) => {
  test('rejects the records that take a value, with those that then collide, and lets values be swapped', async () => {
    const [db, table] = [await open(), account(unique())];
    await load(db, table, 1, 'A:a B:b C:c D:d E:e F: G: H:h');
    // A cannot have c, so it keeps a, which B then cannot have.
    const run = await load(db, table, 2, 'A:c B:a C:c D:e E:d F: G: H:h I:i J:i');
    expect(run.counts).toMatchObject({ changed: 2, rejected: 4, deleted: 0 });
    expect(await emails(db, table)).toBe('A:a B:b C:c D:e E:d F: G: H:h');
    expect((await rejects(db, table))[0]).toMatchObject({
      line: 1,
      column: 'email',
      code: 'CHECK_FAILED',
      reason: 'fails the check "one_email" (another key has the same "email")',
    });

    const fix = (fields) => (fields.id === 'J' ? fields : { ...fields, email: `new ${fields.id}` });
    await replayRejects(db, table, { run: run.id, fix });
    expect(await emails(db, table)).toBe('A:new A B:new B C:c D:e E:d F: G: H:h I:new I J:i');
    expect((await verify(db)).problems).toEqual([]);
  });

  test('holds with the records named, and force loads them flagged', async () => {
    const [db, table] = [await open(), account(unique('hold'))];
    await load(db, table, 1, 'A:secret B:b');
    const { code, message, details } = await failure(load(db, table, 2, 'A:secret B:secret'));
    expect([code, details.checks]).toEqual(['DELIVERY_HELD', ['one_email']]);
    expect(message).toContain('it fails the check "one_email" (1 record) (line 2, column "email"');
    expect(JSON.stringify([message, await runLog(db, { run: details.run })])).not.toContain('secret');
    expect((await getRun(db, details.run)).status).toBe('held');
    expect(await listed(db, table, details.run)).toEqual(['B FLAGGED']);
    expect(await emails(db, table)).toBe('A:secret B:b');

    const dry = await load(db, table, 2, 'A:secret B:secret', { dryRun: true });
    expect([dry.held, dry.rejects.length]).toEqual([details.reasons, 1]);
    const forced = await load(db, table, 2, 'A:secret B:secret', { force: true });
    expect(await warnings(db, forced.id)).toEqual([expect.stringMatching(/^DELIVERY_FORCED .*"one_email"/)]);
    // What failed before does not stop the next load, even if its row changes.
    expect((await load(db, table, 3, 'A:secret:2 B:secret:2')).counts).toMatchObject({ changed: 2 });
    expect((await verify(db)).problems).toEqual([]);
  });

  test('holds for edits and corrections', async () => {
    const [db, table] = [await open(), account({ ...unique(), ...positive('warn') })];
    await load(db, table, 5, 'A:a B:b');
    const refused = await failure(update(db, table, { id: 'B' }, { set: { email: 'a' }, from: day(6) }));
    expect([refused.code, refused.details.checks]).toEqual(['CHECK_FAILED', ['one_email']]);
    const row = { id: 'C', email: 'a', amount: '0' };
    expect((await failure(correct(db, table, { row, from: day(1), to: day(6), reason: 'r' }))).code).toBe(
      'CHECK_FAILED',
    );
    expect(await emails(db, table, 5)).toBe('A:a B:b');

    await remove(db, table, { id: 'A' }, { from: day(7) });
    const edit = await put(db, table, row, { from: day(7) });
    expect(await emails(db, table)).toBe('B:b C:a');
    expect(await warnings(db, edit.id)).toEqual(['CHECK_WARNING The row fails the check "positive".']);
  });

  test('refuses to undo an edit whose old value another key has taken', async () => {
    const [db, table] = [await open(), account(unique())];
    await load(db, table, 5, 'A:a B:b');
    const edits = [
      await update(db, table, { id: 'A' }, { set: { email: 'x' }, from: day(6) }),
      await remove(db, table, { id: 'B' }, { from: day(6) }),
    ];
    const takesA = await put(db, table, rows('C:a')[0], { from: day(8) });
    await put(db, table, rows('D:b')[0], { from: day(8) });
    for (const { id } of edits) {
      const refused = await failure(reverse(db, id));
      expect([refused.code, refused.details.checks]).toEqual(['CHECK_FAILED', ['one_email']]);
    }
    expect(await emails(db, table)).toBe('A:x C:a D:b');

    await reverse(db, takesA.id);
    await reverse(db, edits[0].id);
    expect(await emails(db, table)).toBe('A:a D:b');
    await reverse(db, edits[1].id, { purge: true });
    expect(await emails(db, table)).toBe('A:a B:b D:b');
  });

  test('is stored, follows a rename, and goes only when it is turned off', async () => {
    const db = await open();
    await load(db, account(unique()), 1, 'A:a B:b C:c');
    const renamed = (checks?) =>
      account(checks, {
        columns: { id: 'text', mail: { type: 'text', renamedFrom: 'email' }, amount: 'numeric' },
      });
    for (const table of [
      account(undefined),
      account({ one_email: false }),
      (await storedTables(db))[0],
      renamed(),
    ])
      expect((await load(db, table, 2, 'A:a B:a C:c')).counts.rejected).toBe(1);
    expect((await failure(dropColumn(db, 'account', 'mail'))).message).toContain(
      'check "one_email" names "mail"',
    );

    expect((await applyTable(db, renamed())).checks).toHaveLength(1);
    expect((await applyTable(db, renamed({ one_email: false }))).checks).toBeUndefined();
    expect((await load(db, renamed(), 2, 'A:a B:a C:c')).counts.rejected).toBe(0);
  });
});

onServer('edits that write one unique value at once', (open) => {
  test('take turns, so that only one succeeds', async () => {
    const [db, table] = [await open(), account(unique())];
    await load(db, table, 1, 'A:a B:b C:c D:d');
    const edits = [...'ABCD'].map((id) => update(db, table, { id }, { set: { email: 'same' } }));
    const outcomes = await Promise.all(
      edits.map((edit) => edit.then(() => 'done').catch(({ code }) => code)),
    );
    expect(outcomes.sort()).toEqual(['CHECK_FAILED', 'CHECK_FAILED', 'CHECK_FAILED', 'done']);
  });
});

onEveryAdapter('a check of a reference', (open) => {
  const sale = (onFail?) =>
    defineTable({
      name: 'sale',
      key: ['id'],
      columns: { id: 'text', account: { type: 'text', references: 'account' } },
      checks: { known_account: { references: 'account', onFail } },
    });
  const sales = (...accounts) => accounts.map((account, index) => ({ id: `S${index}`, account }));

  test('sees all deliveries of a transaction, less the parents that are rejected', async () => {
    const db = await open();
    const [children] = await historiseAll(db, [
      { table: sale(), source: sales('A', 'B', 'C', null, 'Z', 'A') },
      { table: account(unique()), source: rows('A:a B:b C:x D:x') },
    ]);
    expect(await listed(db, sale(), children.id)).toEqual(['S2 CHECK_FAILED', 'S4 CHECK_FAILED']);
    expect((await failure(put(db, sale(), { id: 'S9', account: 'Z' }))).details.checks).toEqual([
      'known_account',
    ]);

    await put(db, account(unique()), { id: 'Z', email: 'z' });
    expect((await replayRejects(db, sale(), { run: children.id })).counts).toMatchObject({
      added: 1,
      rejected: 1,
    });
  });

  test('warns once of each new missing parent', async () => {
    const db = await open();
    const first = await historise(db, sale('warn'), sales('A', 'B'), { businessDate: day(1) });
    expect(first.counts).toMatchObject({ added: 2, flagged: 2 });
    const second = await historise(db, sale('warn'), sales('A', 'C'), { businessDate: day(2) });
    expect(await warnings(db, second.id)).toEqual([
      'CHECK_WARNING The delivery fails the check "known_account" (1 record), which does not hold it.',
    ]);
  });
});

onEveryAdapter('a total', (open) => {
  test('holds or refuses a delivery, by the exact table on its own date', async () => {
    const db = await open();
    const table = account({
      balance: { sum: 'amount', min: 0, max: '0.3', onFail: 'reject' },
      size: { count: true, maxChange: 0.5 },
    });
    await load(db, table, 5, 'A:a:0.1 B:b:0.2');
    const refused = await failure(load(db, table, 6, 'C:c:0.07', { mode: 'delta', force: true }));
    expect([refused.code, refused.details.checks]).toEqual(['CHECK_FAILED', ['balance']]);
    expect(refused.message).toContain(`(on ${day(6)} the sum of "amount" is above 0.3)`);
    expect((await getRun(db, refused.details.run)).status).toBe('failed');

    const refund = await load(db, table, 6, 'C:c:-0.3', { mode: 'delta' });
    const held = await failure(load(db, table, 7, 'A:a:0'));
    expect(held.details.reasons).toEqual([
      `it fails the check "size" (on ${day(7)} the number of rows, 1, changes by more than 50%)`,
    ]);
    expect((await failure(load(db, table, 1, 'A:a:-1'))).details.checks).toEqual(['balance']);
    expect(await emails(db, table)).toBe('A:a B:b C:c');

    await reverse(db, refund.id);
    expect((await failure(load(db, table, 8, 'D:d:0.1', { mode: 'delta' }))).details.checks).toEqual([
      'balance',
    ]);
  });

  test('holds a late delivery that is sound on its own date, and would break the latest one', async () => {
    const [db, table] = [await open(), account({ balance: { sum: 'amount', min: 0, max: 0 } })];
    const delta = (date, text, force) => load(db, table, date, text, { mode: 'delta', force });
    await load(db, table, 1, 'A:a:5 B:b:-5');
    await delta(4, 'A:a:6 B:b:-6');
    expect((await failure(delta(2, 'A:a:4 Z:z:1'))).details.reasons).toEqual([
      `it fails the check "balance" (on ${day(4)} the sum of "amount" is above 0)`,
    ]);
    // It is not to blame for a later total that it leaves as it is.
    await delta(5, 'C:c:1', true);
    expect((await delta(2, 'X:x:1 Y:y:-1')).counts.added).toBe(2);
  });

  test('of events is checked on each date that a delta has', async () => {
    const table = account({ small: { sum: 'amount', max: 10 } }, { events: true });
    const events = [1, 2, 2, 3].map((date, index) => ({ ...rows(`K${index}:x:6`)[0], at: day(date) }));
    const held = await failure(historise(await open(), table, events, { mode: 'delta', dateColumn: 'at' }));
    expect(held.message).toContain(`on ${day(2)} the sum`);
  });
});

onSqlAdapters('a check in SQL', (open) => {
  test('sees the rows before and after the load, and those that it changed', async () => {
    const db = await open();
    const table = account({
      never_falls: {
        sql: 'select from rows_after a join rows_before b using (id) where a.amount < b.amount;',
      },
      changes: { sql: 'select * from rows_changed -- all', onFail: 'warn' },
    });
    await load(db, table, 1, 'A:a:5 B:b:5');
    expect((await failure(load(db, table, 2, 'A:a:4 B:b:4'))).details.reasons).toEqual([
      'it fails the check "never_falls" (its query gives 2 rows)',
    ]);
    expect((await failure(dropColumn(db, table, 'amount'))).message).toContain(
      'check "never_falls" names it',
    );
    const run = await load(db, table, 2, 'A:a:5 B:b:6');
    expect(await warnings(db, run.id)).toEqual([
      expect.stringContaining('"changes" (its query gives 1 row)'),
    ]);
  });

  test('cannot write, and its errors quote no row', async () => {
    const db = await open();
    const problemOf = async (sql) => {
      const { code, message } = await failure(load(db, account({ own: { sql } }), 1, 'A:secret'));
      expect(code).toBe('INVALID_DEFINITION');
      return message;
    };
    expect(await problemOf('select from rows_after where email::integer > 0')).toContain(
      '(SQLSTATE 22P02). ',
    );
    expect(await problemOf('select from rows_after where mail is null')).toContain('"mail" does not exist');
    expect(await problemOf(`select from ${db.schema('adm')}.run for update`)).toContain('read-only');
  });
});

onEveryAdapter('a column that stores NULL for a bad value', (open) => {
  const table = account(undefined, {
    columns: { id: 'text', email: 'text', amount: { type: 'numeric', onInvalid: 'null' } },
  });

  test('keeps the record to be listed and fixed, for each delivery that has it', async () => {
    const db = await open();
    const deliver = (date, amount) =>
      historise(db, table, file(`id,email,amount\nA,a,${amount}\nB,b,2\n`), { businessDate: day(date) });
    const first = await deliver(1, 'ten');
    expect(first.counts).toMatchObject({ added: 2, rejected: 0, flagged: 1 });
    expect(await warnings(db, first.id)).toEqual([
      expect.stringMatching(/^VALUES_FLAGGED .*"amount" of 1 record/),
    ]);
    const second = await deliver(2, 'ten');
    expect(await rejects(db, table, { run: second.id })).toMatchObject([
      { line: 2, column: 'amount', code: 'FLAGGED', fields: { amount: 'ten' } },
    ]);

    await replayRejects(db, table, { run: second.id, fix: (fields) => ({ ...fields, amount: '10' }) });
    const amountOn = async (date) => (await read(db, table, { on: day(date), where: { id: 'A' } }))[0].amount;
    expect([await amountOn(1), await amountOn(2)]).toEqual([null, '10']);
    expect(await rejects(db, table, { run: second.id })).toEqual([]);
    expect((await verify(db)).problems).toEqual([]);
    expect((await failure(put(db, table, { id: 'A', email: 'a', amount: 'x' }))).code).toBe('INVALID_VALUE');
  });
});

describe('in memory', () => {
  test('a rule rejects, holds or warns, also for records that were unchanged when it came', async () => {
    const db = await openMemory();
    const deliver = (onFail, date) =>
      historise(db, account(onFail && positive(onFail)), file('id,email,amount\nA,a,0\nB,b,1\n'), {
        businessDate: day(date),
      });
    await deliver(undefined, 1);
    expect((await deliver('reject', 2)).counts).toMatchObject({ rejected: 1, deleted: 0 });
    expect((await failure(deliver('hold', 3))).details.checks).toEqual(['positive']);
    expect((await failure(deliver(undefined, 3))).code).toBe('CHECKS_MISSING');
    expect((await deliver('warn', 3)).counts).toMatchObject({ unchanged: 2, flagged: 1 });
    expect((await deliver(undefined, 4)).counts).toMatchObject({ unchanged: 2 });
  });

  test('a rule sees the whole row that a partial record or an update makes', async () => {
    const db = await openMemory();
    const table = account({ paid: { rule: ({ email, amount }) => email !== 'vip' || Number(amount) > 5 } });
    await load(db, table, 1, 'A:a:9 B:b:1');
    const changes = [...'AB'].map((id) => ({ id, email: 'vip' }));
    const run = await historise(db, table, changes, { partial: true, businessDate: day(2) });
    expect(await listed(db, table, run.id)).toEqual(['B CHECK_FAILED']);
    expect((await failure(update(db, table, { id: 'A' }, { set: { amount: 1 } }))).code).toBe('CHECK_FAILED');
  });

  test('a rule that throws fails its row, and one that is async fails the load', async () => {
    const db = await openMemory();
    const throwing = account({ own: { rule: ({ email }) => email.length > 0 } });
    expect((await load(db, throwing, 1, 'A:a B:')).counts.rejected).toBe(1);
    const error = await failure(load(db, account({ own: { rule: async () => false } }), 2, 'A:a'));
    expect(error.code).toBe('INVALID_DEFINITION');
  });

  test('a change log loses only the event that fails', async () => {
    const [db, table] = [await openMemory(), account(unique())];
    const events = rows('A:a B:b B:a B:c').map((row, index) => ({
      ...row,
      at: day(index + 1),
      seq: index,
      op: 'u',
    }));
    const changeLog = { dateColumn: 'at', sequenceColumn: 'seq', deleted: { column: 'op', value: 'd' } };
    const run = await historise(db, table, Object.assign(events, { changeLog }));
    expect(run.counts.rejected).toBe(1);
    expect([await emails(db, table, 3), await emails(db, table, 4)]).toEqual(['A:a B:b', 'A:a B:c']);
  });

  test('a flagged row with its own validity is replayed with the rest of its timeline', async () => {
    const db = await openMemory();
    const table = account(undefined, {
      columns: { id: 'text', amount: { type: 'integer', onInvalid: 'null' } },
      validity: { from: 'from', to: 'to', end: 'exclusive' },
    });
    const run = await historise(db, table, [
      { id: 'A', amount: 'one', from: day(1), to: day(2) },
      { id: 'A', amount: '2', from: day(2), to: null },
    ]);
    const fix = (fields) => ({ ...fields, amount: fields.amount.replace('one', '1') });
    await replayRejects(db, table, { run: run.id, fix });
    for (const date of [1, 2])
      expect(await read(db, table, { on: day(date) })).toEqual([{ id: 'A', amount: date }]);
  });

  test('a held delivery gives as examples only records that count against it', async () => {
    const columns = { id: 'text', email: 'text', amount: { type: 'integer', onInvalid: 'null' } };
    const table = account({ known: { rule: ({ email }) => email !== 'x', onFail: 'hold' } }, { columns });
    const { details } = await failure(load(await openMemory(), table, 1, 'A:a:one B:b:one C:c:one D:x:1'));
    expect(details.rejects.map(({ line }) => line)).toEqual([4]);
  });

  test('a check in SQL says that it needs a database', async () => {
    const error = await failure(load(await openMemory(), account({ own: { sql: 'select' } }), 1, 'A:a'));
    expect(error.code).toBe('NEEDS_DATABASE');
  });
});

test.each([
  [{ unique: 'mail' }, 'check "c" names "mail", which is not a column'],
  [{ references: 'email' }, 'which is not a reference'],
  [{ sum: 'email', min: 0 }, 'a sum needs integer, bigint or numeric'],
  [{ sum: 'amount' }, 'needs min, max or maxChange'],
  [{ count: true, min: 2, max: 1 }, 'above its max'],
  [{ count: true, min: 'few' }, 'expected a number'],
  [{ unique: 'email', sql: 'select' }, 'exactly one of'],
  [{ unique: 'email', onFail: 'stop' }, 'onFail'],
])('the check %j is refused', (c, message) => {
  expect(() => account({ c })).toThrow(message);
});
