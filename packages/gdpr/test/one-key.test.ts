import { connect, defineTable, transact } from '@red/core';
import { joinTransaction } from '@red/core/internal';
import { applyRetention, erase, liftRestriction, restrict, setRetention } from '@red/gdpr';
import { applyTable, dropColumn, dropTable, historise, read, versions } from '@red/historisation';
import { grant, readAs, revoke } from '@red/security-views';
import { expect, onTestFinished, test } from 'vitest';
import {
  asSuperuser,
  onEveryAdapter,
  openSharedEmbedded,
  ownerUrl,
  serverUrl,
} from '../../../test/support/adapters.js';

const personWith = (columns = {}) =>
  defineTable({
    name: 'person',
    key: ['id'],
    columns: { id: 'text', size: 'integer', email: { type: 'text', personal: true }, ...columns },
  });
const person = personWith();
const ann = { id: 'ann', size: 1, email: 'ann@example.com' };
const clerk = { role: 'clerk', table: person, reveal: ['email'] };
const load = (db, rows, businessDate = '2020-03-01', table = person) =>
  historise(db, table, rows, { businessDate, mode: 'delta' });

/** Ann's rows by each call. It asks often enough for a statement to be prepared, and to get a plan that is kept. */
async function answers(db, options = {}) {
  const where = { id: 'ann' };
  const calls = {
    read: () => read(db, person, { ...options, where }),
    versions: async () => (await versions(db, person, where, options)).map(({ row }) => row),
    readAs: () => readAs(db, 'clerk', person, { ...options, where }),
  };
  const found = {};
  for (const [name, call] of Object.entries(calls)) {
    for (let turn = 0; turn < (db.engine === 'server' ? 7 : 1); turn++) {
      const answer = await call().catch(({ code }) => code);
      found[name] ??= answer;
      expect(answer).toEqual(found[name]);
    }
  }
  return found;
}

const byAll = (answer) => ({ read: answer, versions: answer, readAs: answer });

const behaviour = (url) => (open) => {
  /** `db` has read Ann. `other` shares nothing with it but the database, like another process. */
  async function twoHandles() {
    const db = await open();
    let other = db;
    if (db.kind !== 'memory') {
      const prefix = db.schema('adm').replace(/_adm$/, '');
      other = await (db.engine === 'server' ? connect(url(), { prefix }) : openSharedEmbedded(prefix));
      onTestFinished(() => other.close());
    }
    const first = await load(other, [ann, { id: 'bob', size: 2, email: null }]);
    await grant(other, clerk);
    expect(await answers(db)).toEqual(byAll([ann]));
    return { db, other, first };
  }

  test('follows grants, restriction and erasure', async () => {
    const { db, other } = await twoHandles();
    const seenAs = (rows) => ({ ...byAll([ann]), readAs: rows });
    await revoke(other, { role: 'clerk', table: person });
    expect(await answers(db)).toEqual(seenAs([]));
    await grant(other, { role: 'clerk', table: person });
    expect(await answers(db)).toEqual(seenAs([{ ...ann, email: null }]));
    await grant(other, clerk);
    expect(await answers(db)).toEqual(seenAs([ann]));

    await restrict(other, person, { id: 'ann' });
    expect(await answers(db)).toEqual(seenAs([]));
    await liftRestriction(other, person, { id: 'ann' });
    expect(await answers(db)).toEqual(seenAs([ann]));
    await erase(other, person, { id: 'ann' });
    expect(await answers(db)).toEqual(byAll([]));
  });

  test('follows loads and the horizon of retention', async () => {
    const { db, other, first } = await twoHandles();
    await load(other, [{ ...ann, size: 3 }]);
    expect(await answers(db)).toEqual(byAll([{ ...ann, size: 3 }]));
    expect(await answers(db, { knownAt: first.knownAt })).toEqual(byAll([ann]));
    await setRetention(other, { table: person, historyDays: 0 });
    await expect.poll(async () => (await applyRetention(other)).tables.person.versions).toBe(1);
    expect(await answers(db, { knownAt: first.knownAt })).toEqual(byAll('BEHIND_HORIZON'));
  });

  test('follows a column that becomes protected or wider, and a table that is dropped and made anew', async () => {
    const { db, other } = await twoHandles();
    await applyTable(other, personWith({ size: { type: 'integer', sensitive: true } }));
    expect(await answers(db)).toEqual({ ...byAll([ann]), readAs: [{ ...ann, size: null }] });
    await applyTable(other, personWith({ size: { type: 'numeric', sensitive: false } }));
    expect(await answers(db)).toEqual(byAll([{ ...ann, size: 1 }]));

    await dropTable(other, 'person');
    await load(other, [{ ...ann, size: 4 }]);
    expect(await answers(db)).toEqual({ ...byAll([{ ...ann, size: 4 }]), readAs: [] });
    await dropTable(other, 'person');
    expect(await answers(db)).toEqual(byAll([]));
  });

  test('in a joined transaction sees its changes, survives them, and keeps none after a rollback', async () => {
    const { db } = await twoHandles();
    const undone = transact(db, async (tx) => {
      const joined = joinTransaction(tx);
      expect(await answers(joined)).toEqual(byAll([ann]));
      await revoke(joined, { role: 'clerk', table: person });
      await dropColumn(joined, person, 'size');
      expect(await answers(joined)).toEqual({ ...byAll([{ ...ann, size: null }]), readAs: [] });
      throw new Error('Rolled back');
    });
    await expect(undone).rejects.toThrow('Rolled back');
    expect(await answers(db)).toEqual(byAll([ann]));
  });
};

onEveryAdapter(
  'one key by read, versions and readAs',
  behaviour(() => ownerUrl),
);
asSuperuser.onServer(
  'one key by prepared statements, without a pooler',
  behaviour(() => serverUrl),
);
