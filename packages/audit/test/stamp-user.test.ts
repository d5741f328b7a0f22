import { rowHistory, stampUser, trackTable, undoBatch, withBatch } from '@red/audit';
import { defineTable, transact, within } from '@red/core';
import { raw } from '@red/core/internal';
import { historise, provenance, put, reverse } from '@red/historisation';
import { codeCategory, findRuns } from '@red/registry';
import { grant, listGrants, revoke } from '@red/security-views';
import { describe, expect, onTestFinished, test } from 'vitest';
import { onEveryAdapter, onSqlAdapters, ownerUrl, serverUrl } from '../../../test/support/adapters.js';
import { startCountingRelay } from '../../../test/support/counting-relay.js';
import { clientKinds, openApplication } from '../../../test/support/host-clients.js';
import { application, refusal } from './application.js';

const price = defineTable({ name: 'price', key: ['sku'], columns: { sku: 'text', amount: 'integer' } });
const tea = (amount) => ({ sku: 'tea', amount });
const usersOfRuns = async (db) =>
  (await findRuns(db, {})).map(({ kind, user }) => `${kind} ${user}`).reverse();

onEveryAdapter('a stamped user', (open) => {
  test('is the default of edits and runs until the transaction ends', async () => {
    const db = await open();
    await transact(db, async (own) => {
      const tx = within(db, own);
      await stampUser(tx, 'ann');
      const load = await historise(tx, price, [tea(1)], { businessDate: '2026-01-01' });
      expect(await provenance(tx, price, load.id)).toMatchObject({ author: 'ann' });
      const edit = await put(within(db, own), price, tea(2));
      expect(await provenance(tx, price, edit.id)).toMatchObject({ author: 'ann' });
      await put(tx, price, tea(3), { user: 'hr' });
      await stampUser(own, 'bob');
      await reverse(tx, edit.id);
      await grant(tx, { role: 'clerk', table: price });
      await revoke(tx, { role: 'clerk', table: price });
      expect(await listGrants(tx, { history: true })).toMatchObject([
        { author: 'bob', revoked: { author: 'bob' } },
      ]);
      expect(await (await codeCategory(tx, { name: 'unit' })).history()).toMatchObject([{ user: 'bob' }]);
      await stampUser(tx, null);
      await put(tx, price, tea(4));
      await stampUser(tx, 'cy');
    });
    await transact(db, (own) => put(within(db, own), price, tea(5)));
    await expect(
      transact(db, (own) => stampUser(own, 'di').then(() => Promise.reject(new Error('no')))),
    ).rejects.toThrow('no');
    await transact(db, (own) => put(within(db, own), price, tea(6)));
    const unnamed = Array(3).fill('edit undefined');
    expect(await usersOfRuns(db)).toEqual(['load ann', 'edit ann', 'edit hr', 'reversal bob', ...unnamed]);

    for (const handle of [db, undefined, {}])
      await expect(stampUser(handle, 'ann')).rejects.toMatchObject(refusal('INVALID_OPTIONS'));
    for (const user of [undefined, '', 7, 'a\0'])
      await expect(transact(db, (tx) => stampUser(tx, user))).rejects.toMatchObject(
        refusal('INVALID_OPTIONS'),
      );
    await expect(transact(db, (tx) => stampUser(tx, 'a'.repeat(1001)))).rejects.toMatchObject(
      refusal('LIMIT_EXCEEDED'),
    );
  });
});

onSqlAdapters('a stamped user', (open) => {
  test('serves batches and undos that name none, and outlasts those that do', async () => {
    const { db, orders } = await application(await open());
    await trackTable(db, orders);
    const write = (item) => (tx) =>
      tx.query(
        raw(`insert into ${orders} values (1, '${item}') on conflict (id) do update set item = '${item}'`),
      );
    const step = (work) =>
      transact(db, async (tx) => {
        await stampUser(tx, 'ann');
        return work(within(db, tx), tx);
      });
    await step((tx) => withBatch(tx, {}, write('a')));
    const batch = await step((tx) => withBatch(tx, { user: 'import' }, write('b')));
    await step((tx) => undoBatch(tx, batch.id));
    await step((tx, own) => withBatch(tx, { user: 'import' }, () => {}).then(() => write('c')(own)));
    expect((await rowHistory(db, orders, { id: 1 })).map(({ user }) => user)).toEqual([
      'ann',
      'import',
      'ann',
      'ann',
    ]);
    expect(await usersOfRuns(db)).toEqual(['batch ann', 'batch import', 'reversal ann', 'batch import']);
  });
});

describe.skipIf(!serverUrl)('a user stamped on the host', () => {
  test.each(clientKinds)(
    'reaches the writes of %s behind a pooler, and not its next transaction',
    async (kind) => {
      const { db, transaction } = await openApplication(kind, ownerUrl);
      const setting = `select current_setting('${db.schema('adm')}.user_name', true) as name`;
      const name = `o'hara \\ "$1"`;
      await transaction(async (client, run) => {
        await stampUser(within(db, client), name);
        await within(db, client).query(raw('select 1'));
        await run('savepoint own');
        await stampUser(within(db, client), 'other');
        await run('rollback to own');
        expect([...(await run(setting))]).toEqual([{ name }]);
      });
      expect((await transaction((_client, run) => run(setting)))[0].name).toBeFalsy();
    },
  );

  test.each(['node-postgres', 'postgres.js', 'Kysely', 'Drizzle on node-postgres'])(
    'takes one round trip on %s',
    async (kind) => {
      const relay = await startCountingRelay(serverUrl);
      onTestFinished(() => relay.stop());
      const { db, transaction } = await openApplication(kind, relay.url);
      const trips = () =>
        transaction((client) => relay.roundTrips(() => stampUser(within(db, client), 'ann')));
      await trips();
      expect(await trips()).toBe(1);
    },
  );

  test('is refused on a client that is in no transaction', async () => {
    const { db, pool, orm } = await openApplication('Kysely', serverUrl, { max: 2 });
    const client = await pool.connect();
    for (const idle of [client, orm, { executeSql: (text, values) => client.query(text, values) }])
      await expect(stampUser(within(db, idle), 'ann')).rejects.toMatchObject(refusal('TRANSACTION_ENDED'));
    client.release();
  });
});
