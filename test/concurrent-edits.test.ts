import { connect, defineTable, within } from '@red/core';
import { erase } from '@red/gdpr';
import {
  applyTable,
  changes,
  knownNow,
  lastChange,
  put,
  read,
  readJoined,
  remove,
  reverse,
  update,
  verify,
} from '@red/historisation';
import { applyMarts, defineMart, martStatus, refreshMarts } from '@red/security-views';
import { describe, expect, onTestFinished, test } from 'vitest';
import { codeOf, collect, day, failure, load } from '../packages/historisation/test/support/deliveries.js';
import {
  careerOf,
  clerk,
  during,
  e1,
  e2,
  employee,
  employeeWith,
} from '../packages/historisation/test/support/employees.js';
import { nodePostgresPool, ownerUrl, serverUrl } from './support/adapters.js';
import { startCountingRelay } from './support/counting-relay.js';
import { deferred } from './support/deferred.js';
import { openApplication } from './support/host-clients.js';

const raise = (db, key, salary, options = {}) =>
  update(db, employee, key, { set: { salary }, ...during(1), ...options });
const salaries = async (db, options) => (await read(db, employee, options)).map(({ salary }) => salary);

async function open(kind, { url = serverUrl, max = 6, isEmpty = false } = {}) {
  const { db, transaction, prefix } = await openApplication(kind, url, { max });
  if (!isEmpty) for (const key of [e1, e2]) await put(db, employee, clerk(key), during(1));

  /** Begins a transaction, which stays open until `commit` or `rollback`. */
  async function begin(isolation = 'read committed') {
    const [begun, ending] = [deferred(), deferred()];
    const ended = transaction(async (client, run) => {
      await run(`set transaction isolation level ${isolation}`);
      const [{ pid }] = await run('select pg_backend_pid() as pid');
      begun.resolve({ tx: within(db, client), run, pid });
      if (await ending.promise) throw new Error('rollback');
    });
    const { tx, run, pid } = await begun.promise;
    const blocked = `select from pg_locks where not granted and ${pid} = any(pg_blocking_pids(pid))`;
    const rollback = () => {
      ending.resolve(true);
      return ended.catch(() => {});
    };
    onTestFinished(rollback);
    return {
      tx,
      run,
      rollback,
      commit: () => {
        ending.resolve();
        return ended;
      },
      blocksSomebody: () => expect.poll(() => run(blocked)).not.toHaveLength(0),
    };
  }
  return { db, begin, transaction, prefix };
}

describe.skipIf(!serverUrl).each(['node-postgres', 'postgres.js', 'Kysely'])(
  'edits beside each other, on %s',
  (kind) => {
    test('of different keys do not wait, also if the keys are new', async () => {
      const { db, begin } = await open(kind, { url: ownerUrl });
      const [first, second] = [await begin(), await begin()];
      await raise(first.tx, e1, 1);
      await put(first.tx, employee, clerk({ id: 'E3' }));
      await raise(second.tx, e2, 2);
      await put(second.tx, employee, { ...clerk({ id: 'E4' }), salary: 4 });
      await second.commit();
      await first.rollback();
      expect(await salaries(db)).toEqual([100, 2, 4]);
    });

    test('of one key take turns, and lose nothing', async () => {
      const { db, begin } = await open(kind);
      for (const key of [e1, { id: 'new' }]) {
        const seen = await knownNow(db);
        const [first, second, third] = [await begin(), await begin(), await begin()];
        await put(first.tx, employee, { ...clerk(key), title: 'Lead' }, during(1));
        const late = failure(put(third.tx, employee, clerk(key), { ifUnchangedSince: seen })).finally(
          third.rollback,
        );
        const waiting = put(second.tx, employee, { ...clerk(key), salary: 2 }, during(5)).finally(
          second.commit,
        );
        await first.blocksSomebody();
        await first.commit();
        await waiting;
        expect((await late).code).toBe('EDIT_CONFLICT');
        expect(await careerOf(db, key)).toEqual(['Lead 100 [1,5)', 'Clerk 2 [5,)']);
      }
      expect((await verify(db)).problems).toEqual([]);
    });

    test('conflict by what the editor saw, under an old snapshot and beside an open run', async () => {
      const { db, begin } = await open(kind);
      const stale = await begin('repeatable read');
      await raise(db, e1, 200);
      for (const ifUnchangedSince of [await knownNow(stale.tx), await lastChange(stale.tx, employee, e1)]) {
        expect(await salaries(stale.tx, { knownAt: ifUnchangedSince, where: e1 })).toEqual([100]);
        expect(await codeOf(raise(db, e1, 101, { ifUnchangedSince }))).toBe('EDIT_CONFLICT');
      }
      await stale.rollback();

      const other = await begin();
      await raise(other.tx, e2, 1);
      for (const salary of [2, 3])
        await raise(db, e1, salary, { ifUnchangedSince: await lastChange(db, employee, e1) });
      await other.commit();
      expect(await salaries(db)).toEqual([3, 1]);
    });

    test.each(['repeatable read', 'serializable'])(
      'are right or to be retried under %s',
      async (isolation) => {
        const { db, begin } = await open(kind);
        const others = [
          [() => raise(db, e1, 1), (tx) => raise(tx, e1, 2)],
          [() => put(db, employee, clerk({ id: 'E3' })), (tx) => put(tx, employee, clerk({ id: 'E3' }))],
          [() => load(db, 1, [clerk()], { table: employee, mode: 'delta' }), (tx) => raise(tx, e2, 2)],
          [() => raise(db, e1, 3), (tx, { knownAt }) => salaries(tx, { knownAt })],
          [() => raise(db, e1, 4), (tx) => load(tx, 1, [clerk()], { table: employee })],
        ];
        for (const [other, own] of others) {
          const { tx, rollback } = await begin(isolation);
          expect(await failure(own(tx, await other()))).toMatchObject({
            code: 'TRANSACTION_CONFLICT',
            details: { sqlState: '40001' },
          });
          await rollback();
        }
        const { tx, commit } = await begin(isolation);
        await raise(db, e1, 5);
        await raise(tx, e2, 6);
        await commit();
        expect(await salaries(db)).toEqual([5, 6, 100]);
      },
    );

    test('take at most three round trips, also once a person is erased', async () => {
      const relay = await startCountingRelay(serverUrl);
      onTestFinished(() => relay.stop());
      const { db, transaction } = await open(kind, { url: relay.url, max: 1 });
      const sale = defineTable({
        name: 'sale',
        key: ['id'],
        columns: { id: 'text', seller: { type: 'text', references: 'employee' }, sum: 'integer' },
        dataset: 'shop',
      });
      const labels = { user: 'hr', reason: 'review' };
      let count = 0;
      const tripsOfEdits = () =>
        transaction(async (client) => {
          const [tx, key] = [within(db, client), { id: `N${++count}` }];
          const edits = [
            () => put(tx, employee, clerk(key), { ...during(1), ...labels }),
            () => raise(tx, key, 1, { ...labels, ifUnchangedSince: new Date() }),
            () => put(tx, sale, { ...key, seller: key.id, sum: 1 }, labels),
            () => update(tx, sale, key, { set: { seller: 'E1' } }),
            () => remove(tx, employee, key, labels),
          ];
          const trips = [];
          for (const edit of edits) trips.push(await relay.roundTrips(edit));
          return trips;
        });
      for (const [before, trips] of [
        [() => {}, [3, 2, 3, 2, 2]],
        [() => erase(db, employee, e2), [3, 3, 3, 2, 3]],
      ]) {
        await before();
        for (const _ of [1, 2]) await tripsOfEdits();
        expect(await tripsOfEdits()).toEqual(trips);
      }
    });
  },
);

describe.skipIf(!serverUrl)('beside an open edit', () => {
  test('no knownAt is answered that it could still change, and no change is missed', async () => {
    const { db, begin } = await open('node-postgres');
    const slow = await begin();
    await raise(slow.tx, e1, 1);
    const { knownAt } = await raise(db, e2, 2);
    const token = await knownNow(db);
    expect(await codeOf(salaries(db, { knownAt }))).toBe('KNOWN_AT_UNSETTLED');
    expect(await salaries(db)).toEqual([100, 2]);
    expect((await readJoined(db, employee, {})).map(({ salary }) => salary)).toEqual([100, 2]);
    const before = await collect(changes(db, employee));

    const waiting = salaries(db, { knownAt });
    await slow.commit();
    expect([await waiting, await salaries(db, { knownAt: token })]).toEqual([
      [1, 2],
      [100, 100],
    ]);
    const after = await collect(changes(db, employee, { since: before.at(-1).knownAt }));
    expect([...before, ...after].map((change) => change.after.salary)).toEqual([100, 100, 1, 2]);
  });

  test('a mart is not taken for up to date', async () => {
    const { db, begin } = await open('node-postgres');
    await applyMarts(db, [
      defineMart({
        name: 'pay',
        materialised: true,
        sql: `select sum(salary) from ${db.schema('psb')}.employee`,
      }),
    ]);
    const slow = await begin();
    await raise(slow.tx, e1, 1);
    await raise(db, e2, 2);
    await refreshMarts(db);
    await slow.commit();
    expect(await martStatus(db)).toMatchObject([{ stale: true }]);
    await refreshMarts(db);
    expect(await martStatus(db)).toMatchObject([{ stale: false }]);
  });

  test('a load, a reversal and an erasure wait for it, and then see it', async () => {
    const { db, begin } = await open('node-postgres');
    const earlier = await update(db, employee, e1, { set: { title: 'Lead' }, ...during(1) });
    const others = [
      [
        () =>
          load(db, 1, [{ ...clerk(), title: 'Late' }], {
            table: employee,
            businessDate: '2019-01-01',
            mode: 'delta',
          }),
        ['Late 100 [1,1)', 'Lead 1 [1,)'],
      ],
      [() => reverse(db, earlier.id), ['Late 100 [1,1)', 'Clerk 2 [1,)']],
      [() => erase(db, employee, e1), []],
    ];
    for (const [index, [other, career]] of others.entries()) {
      const slow = await begin();
      await raise(slow.tx, e1, index + 1);
      const waiting = other();
      await slow.blocksSomebody();
      await slow.commit();
      await waiting;
      expect(await careerOf(db)).toEqual(career);
    }
    expect((await verify(db)).problems).toEqual([]);
  });

  test('edits that wait for a load leave the pool to readers', async () => {
    const { db, begin, prefix } = await open('node-postgres');
    const small = await connect(nodePostgresPool(serverUrl, { max: 3 }), { prefix });
    await raise(small, e1, 0);
    const loading = await begin();
    await load(loading.tx, 1, [clerk()], { table: employee, mode: 'delta' });
    const edits = Promise.all([1, 2, 3, 4].map(() => raise(small, e1, 1)));
    await loading.blocksSomebody();
    expect(await salaries(small)).toEqual([0, 100]);
    await loading.commit();
    await edits;
    expect(await salaries(db)).toEqual([1, 100]);
  });
});

describe.skipIf(!serverUrl)('many edits', () => {
  test.each(['unknown', 'applied'])(
    'at once, as the first use of a table that is %s, all land',
    async (state) => {
      const { db, transaction } = await open('Kysely', { isEmpty: true, max: 8 });
      const table = employeeWith({ boss: { type: 'text', references: 'employee' } });
      if (state === 'applied') await applyTable(db, table);
      const edit = (handle, n) =>
        put(handle, table, { ...clerk({ id: `E${n % 12}` }), boss: 'B' }, { from: day(1 + (n % 5)) });
      await Promise.all(
        Array.from({ length: 36 }, (_, n) =>
          n % 2 ? edit(db, n) : transaction((client) => edit(within(db, client), n)),
        ),
      );
      expect(await read(db, table)).toHaveLength(12);
      expect((await verify(db)).problems).toEqual([]);
    },
  );

  test('in one transaction hold no more locks than one does', async () => {
    const { db, begin } = await open('node-postgres');
    const { tx, run, commit } = await begin();
    const locks = async (from, to) => {
      for (let n = from; n < to; n++) await put(tx, employee, clerk({ id: `N${n}` }), during(1));
      // Postgres locks every index of a table when it plans again, which another session's DDL can cause at any time.
      return run(`
        select count(*) from pg_locks
        where pid = pg_backend_pid() and not exists (select from pg_catalog.pg_class where oid = relation and relkind = 'i')`);
    };
    const ofTwo = await locks(0, 2);
    await run('discard plans');
    expect(await locks(2, 100)).toEqual(ofTwo);
    await commit();
    expect(await read(db, employee, { knownAt: await knownNow(db) })).toHaveLength(102);
  });
});
