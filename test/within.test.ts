import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { trackTable, withBatch } from '@red/audit';
import { defineTable, identifier, inMemory, sql, transact, within } from '@red/core';
import { raw } from '@red/core/internal';
import { correct, historise, read, reverse, verify } from '@red/historisation';
import { codeCategory, findRuns, keyDomain, listCodeCategories, withRunTransaction } from '@red/registry';
import { describe, expect, onTestFinished, test } from 'vitest';
import { nodePostgresPool, onEveryAdapter, onSqlAdapters, ownerUrl, serverUrl } from './support/adapters.js';
import { root, runNode } from './support/child-process.js';
import { startCountingRelay } from './support/counting-relay.js';
import { administer } from './support/databases.js';
import { deferred } from './support/deferred.js';
import { clientKinds, openApplication, ownTransactions } from './support/host-clients.js';
import { answersOf, fillWarehouse } from './support/whole-warehouse.js';

const item = defineTable({ name: 'item', key: ['id'], columns: { id: 'text', price: 'numeric' } });
const load = (db, businessDate, price) => historise(db, item, [{ id: 'A', price }], { businessDate });
const prices = async (db) => (await read(db, item)).map(({ price }) => price);
const stop = new Error('stop');
const rolledBack = (application, work) =>
  expect(
    application.transaction(async (...given) => {
      await work(...given);
      throw stop;
    }),
  ).rejects.toBe(stop);

/** A table of numbers in the warehouse's own schema. */
async function numbersIn(db) {
  const table = db.name('adm', 'numbers');
  await db.query(sql`create table ${table} (n integer primary key)`);
  return {
    table,
    add: (n) => sql`insert into ${table} values (${n})`,
    all: async () => (await db.query(sql`select n from ${table} order by n`)).map(({ n }) => Number(n)),
  };
}

/** What holds in a transaction of any kind. `open` gives `{ db, transaction }`. */
function inAnyTransaction(open) {
  test('first use, keys and codes roll back, and no cache believes them', async () => {
    const application = await open();
    const { db } = application;
    await rolledBack(application, async (client) => {
      await load(within(db, client), '2026-01-01', '1');
      expect(await prices(within(db, client))).toEqual(['1']);
    });
    const keys = await keyDomain(db, { name: 'product' });
    expect(await keys.resolve('kept')).toBe(1);
    await codeCategory(db, { name: 'state', codes: ['OPEN'] });
    let lost: number;
    await rolledBack(application, async (client) => {
      lost = await keys.within(client).resolve('lost');
      expect(await keys.within(client).lookupMany(['kept', 'lost'])).toEqual([1, lost]);
      const state = await codeCategory(within(db, client), { name: 'state', codes: ['LOST'] });
      expect(await state.get('LOST')).toBeDefined();
    });
    expect(await keys.lookup('lost')).toBeUndefined();
    expect(await keys.resolve('next')).toBeGreaterThan(lost);
    expect(await (await codeCategory(db, 'state')).get('LOST')).toBeUndefined();
    await application.transaction((client) => load(within(db, client), '2026-01-01', '2'));
    expect(await prices(db)).toEqual(['2']);
    expect(await findRuns(db)).toHaveLength(1);
  });

  test('calls take turns, and a refused one undoes only itself', async () => {
    const application = await open();
    const { db } = application;
    await application.transaction(async (client) => {
      const tx = within(db, client);
      await load(tx, '2026-01-01', '1');
      const refused = withRunTransaction(within(db, client), { kind: 'import' }, async (_run, inner) => {
        await load(within(db, inner), '2026-01-09', '9');
        throw stop;
      });
      const outcomes = await Promise.allSettled([
        load(tx, '2026-01-02', '2'),
        refused,
        load(tx, '2026-01-03', '3'),
      ]);
      expect(outcomes.map(({ reason }) => reason)).toEqual([undefined, stop, undefined]);
      await reverse(tx, outcomes[2].value.id);
      await correct(tx, item, {
        row: { id: 'A', price: '7' },
        from: '2025-01-01',
        to: '2025-02-01',
        reason: 'a call',
      });
    });
    expect(await prices(db)).toEqual(['2']);
    expect(await read(db, item, { on: '2025-01-15' })).toEqual([{ id: 'A', price: '7' }]);
    expect((await verify(db)).problems).toEqual([]);
  });

  test('a handle whose transaction has ended writes nothing', async () => {
    const application = await open();
    await listCodeCategories(application.db);
    const tx = await application.transaction(async (client) => within(application.db, client));
    await expect(codeCategory(tx, { name: 'late', codes: ['A'] })).rejects.toMatchObject({
      code: 'TRANSACTION_ENDED',
    });
    expect(await listCodeCategories(application.db)).toEqual([]);
  });
}

function inAnySqlTransaction(open) {
  test('an error of Postgres or a savepoint of the host undoes only its part', async () => {
    const { db, transaction } = await open();
    const { add, all } = await numbersIn(db);
    await transaction(async (client, run) => {
      const tx = within(db, client);
      await tx.query(add(1));
      await expect(tx.query(add(1))).rejects.toMatchObject({ details: { sqlState: '23505' } });
      const failed = tx.transaction(async (inner) => {
        await inner.query(add(2));
        inner.query(add(1));
      });
      await expect(failed).rejects.toMatchObject({ details: { constraint: 'numbers_pkey' } });
      await run('savepoint mine');
      await (await keyDomain(tx, { name: 'product' })).resolve('lost');
      await run('rollback to mine');
      expect(await (await keyDomain(tx, { name: 'product' })).lookup('lost')).toBeUndefined();
      await tx.query(add(3));
    });
    expect(await all()).toEqual([1, 3]);
  });

  test("the host's settings touch no value, and are as it made them", async () => {
    const { db, transaction } = await open();
    const settings = `select name, setting from pg_catalog.pg_settings where name <> 'application_name' order by 1`;
    const moment = defineTable({
      name: 'moment',
      key: ['id'],
      columns: { id: 'text', at: 'timestamp', share: 'double' },
    });
    const row = { id: 'a "b",\\ (c)\t\'', at: '2026-03-01T10:00:00.123456Z', share: 0.1 + 0.2 };
    const before = await transaction((_client, run) => run(settings));
    await transaction(async (client, run) => {
      for (const setting of [
        "timezone = 'Asia/Tokyo'",
        'datestyle = German',
        'enable_seqscan = off',
        "lock_timeout = '9s'",
      ])
        await run(`set local ${setting}`);
      const own = await run(settings);
      const tx = within(db, client);
      await historise(tx, moment, [row]);
      expect(await read(tx, moment)).toEqual([row]);
      const refused = tx.transaction((inner) => inner.query(sql`select`).then(() => Promise.reject(stop)), {
        writesLast: true,
      });
      await expect(refused).rejects.toBe(stop);
      expect(await run(settings)).toEqual(own);
    });
    expect(await transaction((_client, run) => run(settings))).toEqual(before);
  });
}

onEveryAdapter("within RED's own transaction", (open) => {
  inAnyTransaction(async () => {
    const db = await open();
    return { db, transaction: (work) => transact(db, work) };
  });

  test('a call that would wait for itself fails at once', async () => {
    const db = await open();
    const nested = transact(db, (tx) => transact(within(db, tx), () => transact(within(db, tx), () => {})));
    await expect(nested).rejects.toMatchObject({ code: 'DATABASE_BUSY' });
  });
});

onSqlAdapters("within RED's own transaction", (open) => {
  inAnySqlTransaction(async () => ownTransactions(await open()));

  test('a load commits with the batch that it is part of', async () => {
    const db = await open();
    const batch = (price, end) =>
      withBatch(db, {}, (tx) => load(within(db, tx), `2026-01-0${price}`, price).then(end));
    await batch('1', () => {});
    await expect(batch('2', () => Promise.reject(stop))).rejects.toBe(stop);
    expect(await prices(db)).toEqual(['1']);
  });
});

describe.skipIf(!serverUrl).each(clientKinds)('within a transaction of %s', (kind) => {
  // The owner's URL leads through PgBouncer, and has odd settings.
  const isMain = ['node-postgres', 'postgres.js', 'Kysely'].includes(kind);
  if (isMain) inAnyTransaction(() => openApplication(kind, ownerUrl));
  inAnySqlTransaction(() => openApplication(kind, serverUrl));

  test('three batches take three round trips, on a new handle and with prepared statements', async () => {
    const relay = await startCountingRelay(serverUrl);
    onTestFinished(() => relay.stop());
    const { db, transaction } = await openApplication(kind, relay.url);
    const { add, all } = await numbersIn(db);
    const threeBatches = (n) => async (tx) => {
      await Promise.all([
        tx.lock('numbers', { shared: true }),
        tx.query({ ...sql`select ${n}::int`, repeated: true }),
      ]);
      await tx.query(sql`select 2`);
      tx.query({ ...add(n), repeated: true });
    };
    for (const n of [1, 2]) {
      await transaction(async (client) => {
        const edit = () =>
          within(db, client).transaction(threeBatches(n), { writesLast: true, restartable: true });
        const trips = await relay.roundTrips(edit);
        // The first time, postgres.js also looks for a pooler.
        if (n === 2) expect(trips).toBe(3);
      });
    }
    expect(await all()).toEqual([1, 2]);
  });

  test('a transaction that ends under a call keeps nothing of it', async () => {
    const { db, transaction } = await openApplication(kind, serverUrl);
    const { add, all } = await numbersIn(db);
    const [begun, ended] = [deferred(), deferred()];
    let calls: Promise<unknown>;
    const impatient = transaction(async (client) => {
      const half = within(db, client).transaction(async (tx) => {
        await tx.query(add(1));
        begun.resolve();
        await ended.promise;
        await tx.query(add(2));
      });
      calls = Promise.allSettled([half, within(db, client).query(add(3))]);
      await begun.promise;
    });
    await expect(impatient).rejects.toThrow();
    ended.resolve();
    expect((await calls).map(({ reason }) => reason?.code)).toEqual([
      'TRANSACTION_ENDED',
      'TRANSACTION_ENDED',
    ]);
    expect(await all()).toEqual([]);
  });

  test.runIf(isMain)('every feature works, on a pool of one', async () => {
    const role = await administer().role();
    const { db, transaction } = await openApplication(kind, serverUrl);
    onTestFinished(() => db.query(sql`drop owned by ${identifier(role)}`));
    const [filled, inside] = await transaction(async (client) => {
      const filled = await fillWarehouse(within(db, client), role);
      return [filled, await answersOf(within(db, client), { ...filled, tokens: [] })];
    });
    expect(await answersOf(db, { ...filled, tokens: [] })).toEqual(inside);
    expect(inside.versions.length).toBeGreaterThan(2);
    expect((await verify(db)).problems).toEqual([]);
  });
});

describe.skipIf(!serverUrl).each(['node-postgres', 'Kysely'])('within a transaction of %s', (kind) => {
  test('a large load stores every type as COPY does', async () => {
    const { db, transaction } = await openApplication(kind, serverUrl);
    const types = [
      'text',
      'integer',
      'bigint',
      'numeric',
      'double',
      'boolean',
      'date',
      'timestamp',
      'uuid',
      'json',
    ];
    const columns = { id: 'integer', ...Object.fromEntries(types.map((type) => [`a_${type}`, type])) };
    const [joined, plain] = ['joined', 'plain'].map((name) => defineTable({ name, key: ['id'], columns }));
    const rowsOf = (day) =>
      Array.from({ length: 300 }, (_, id) => ({
        id,
        a_text: id % 7 ? `é\t"${id}"\\\n` : null,
        a_integer: -id * day,
        a_bigint: `-900719925474099${id}`,
        a_numeric: ['0', '-0.00050', '12345678.9', '10000'][id % 4],
        a_double: id / 3e20,
        a_boolean: id % 2 === 0,
        a_date: ['0001-01-01', '1999-12-31', '9999-12-30'][id % 3],
        a_timestamp: ['1969-12-31T23:59:59.999999Z', '2026-03-01T10:00:00.000100Z'][id % 2],
        a_uuid: '123e4567-e89b-12d3-a456-426614174000',
        a_json: { 'a\tb': [id, '\\'] },
      }));
    for (const day of [1, 2]) {
      const options = { businessDate: `2026-01-0${day}`, force: true };
      await transaction((client) => historise(within(db, client), joined, rowsOf(day), options));
      await historise(db, plain, rowsOf(day), options);
      expect(await read(db, joined)).toEqual(await read(db, plain));
    }
  });

  test('an application that only calls through within stops asking for what is committed', async () => {
    const relay = await startCountingRelay(serverUrl);
    onTestFinished(() => relay.stop());
    const { db, transaction, prefix } = await openApplication(kind, relay.url);
    const { add } = await numbersIn(db);
    const trips = (handle, n) =>
      transaction(async (client, run) => {
        await run(add(n).texts.join(n));
        return relay.roundTrips(() => read(within(handle, client), item));
      });
    await transaction((client) => load(within(db, client), '2026-01-01', '1'));
    const [first, second] = [await trips(db, 1), await trips(db, 2)];
    const { db: warm } = await openApplication(kind, serverUrl, { prefix });
    await prices(warm);
    expect(second).toBeLessThan(first);
    expect(second).toBe(await trips(warm, 3));
  });

  test("a batch stamps the host's writes inside it, and none after it", async () => {
    const { db, transaction, prefix } = await openApplication(kind, serverUrl);
    const table = `public.${prefix}`;
    await db.query(raw(`create table ${table} (id integer primary key)`));
    await trackTable(db, table);
    const stamp = `select coalesce(current_setting('${prefix}_adm.batch', true), '') as batch`;
    await transaction(async (client, run) => {
      const batch = await withBatch(within(db, client), {}, () => run(`insert into ${table} values (1)`));
      expect(Object.values(batch.counts)).toMatchObject([{ inserted: 1 }]);
      expect(await run(stamp)).toEqual([{ batch: '' }]);
      await load(within(db, client), '2026-01-01', '1');
    });
  });

  test('a single query takes one round trip where the client sends batches, and else two', async () => {
    const relay = await startCountingRelay(serverUrl);
    onTestFinished(() => relay.stop());
    const { db, transaction } = await openApplication(kind, relay.url);
    const trips = await transaction((client) =>
      relay.roundTrips(() => within(db, client).query(sql`select 1`)),
    );
    expect(trips).toBe(kind === 'Kysely' ? 2 : 1);
  });

  test('a connection keeps a limited number of prepared statements', async () => {
    const { db, transaction } = await openApplication(kind, serverUrl);
    const numbers = Array.from({ length: 520 }, (_, n) => String(n));
    const select = (tx, n) => tx.query({ ...raw(`select ${n} as n`), repeated: true });
    await transaction(async (client, run) => {
      await select(within(db, client), 0);
      const rows = await within(db, client).transaction((tx) =>
        Promise.all(numbers.map((n) => select(tx, n))),
      );
      expect(rows).toEqual(numbers.map((n) => [{ n }]));
      expect(await select(within(db, client), 0)).toEqual([{ n: '0' }]);
      expect(
        await run(`select 1 from pg_prepared_statements where from_sql = ${kind === 'Kysely'}`),
      ).toHaveLength(500);
    });
  });

  test("the planner's settings and the role that work sets are put back", async () => {
    const { db, transaction } = await openApplication(kind, serverUrl);
    const changes = {
      enable_seqscan: 'off',
      plan_cache_mode: 'force_generic_plan',
      lock_timeout: '7s',
      role: 'pg_database_owner',
    };
    const show = `select ${[...Object.keys(changes), 'jit'].map((name) => `current_setting('${name}') as ${name}`)}`;
    await transaction(async (client, run) => {
      const before = await run(show);
      // The work ends in its one batch, since that role could not call the function that runs another for Kysely.
      const { inside } = await within(db, client).transaction((tx) => {
        for (const [name, value] of Object.entries(changes))
          tx.query(sql`select set_config(${name}, ${value}, true)`);
        return { inside: tx.query(raw(show)) };
      });
      expect(await inside).toEqual([{ ...changes, jit: 'off' }]);
      expect(await run(show)).toEqual(before);
    });
  });

  test('of two transactions in a deadlock, one is told to start again', async () => {
    const { db, transaction } = await openApplication(kind, serverUrl, { max: 2 });
    const holds = { a: deferred(), b: deferred() };
    const lockBoth = (first, second) =>
      transaction(async (client, run) => {
        await run(`set local deadlock_timeout = '50ms'`);
        await within(db, client).transaction((tx) => tx.lock(first));
        holds[first].resolve();
        await holds[second].promise;
        await within(db, client).transaction((tx) => tx.lock(second), { restartable: true });
      });
    const outcomes = await Promise.allSettled([lockBoth('a', 'b'), lockBoth('b', 'a')]);
    expect(outcomes.flatMap(({ reason }) => reason ?? [])).toMatchObject([
      { code: 'TRANSACTION_CONFLICT', details: { sqlState: '40P01' } },
    ]);
  });

  test('a key, a code or a file that came after the snapshot is a conflict, and is stored once', async () => {
    const { db, transaction } = await openApplication(kind, serverUrl, { max: 2 });
    const keys = await keyDomain(db, { name: 'product', cacheSize: 0 });
    const writes = [
      async (handle, name) => (await keyDomain(handle, { name: keys.name })).resolve(name),
      (handle, name) => codeCategory(handle, { name: 'state', codes: [name] }),
      (handle, name) => withRunTransaction(handle, { kind: 'import', file: { name } }, () => {}),
    ];
    for (const write of writes) {
      await write(db, 'FIRST');
      const late = transaction(async (client, run) => {
        await run('set transaction isolation level repeatable read');
        await run('select 1');
        await write(db, 'SECOND');
        await write(within(db, client), 'SECOND');
      });
      await expect(late).rejects.toMatchObject({ code: 'TRANSACTION_CONFLICT' });
    }
    expect(await keys.lookup('SECOND')).toBe(2);
  });

  test('a transaction that is read only can read', async () => {
    const { db, prefix } = await openApplication(kind, serverUrl);
    await load(db, '2026-01-01', '1');
    const fresh = await openApplication(kind, serverUrl, { prefix });
    await fresh.transaction(async (client, run) => {
      await run('set transaction isolation level serializable read only');
      const tx = within(fresh.db, client);
      await expect(load(tx, '2026-01-02', '2')).rejects.toMatchObject({ details: { sqlState: '25006' } });
      expect(await prices(tx)).toEqual(['1']);
    });
  });

  test('automaticChanges: false holds', async () => {
    const { prefix } = await openApplication(kind, serverUrl);
    const { db, transaction } = await openApplication(kind, serverUrl, { prefix, automaticChanges: false });
    const refused = transaction((client) => load(within(db, client), '2026-01-01', '1'));
    await expect(refused).rejects.toMatchObject({ code: 'APPLY_NEEDED' });
  });

  test.each(['repeatable read', 'serializable'])(
    'under %s, an old snapshot gives a conflict',
    async (level) => {
      const { db, transaction } = await openApplication(kind, serverUrl, { max: 3 });
      const lock = (handle, shared) => handle.transaction((tx) => tx.lock('a', { shared }));
      const afterSnapshot = (other, own) =>
        transaction(async (client, run) => {
          await run(`set transaction isolation level ${level}`);
          await run('select 1');
          await other();
          await own(within(db, client));
        }).catch((error) => error);
      const conflict = {
        code: 'TRANSACTION_CONFLICT',
        details: { sqlState: '40001' },
        message: expect.stringContaining('40001'),
      };

      for (const [other, own] of [
        [true, true],
        [false, true],
        [true, false],
        [false, false],
        [true, true],
      ]) {
        const outcome = await afterSnapshot(
          () => lock(db, other),
          (tx) => lock(tx, own),
        );
        expect(outcome).toEqual(other && own ? undefined : expect.objectContaining(conflict));
      }
      const loads = (day) =>
        afterSnapshot(
          () => load(db, `2026-01-0${day}`, '1'),
          (tx) => load(tx, '2026-02-01', '2'),
        );
      // The first time, the other load also installs the formats.
      for (const day of [1, 2]) expect(await loads(day)).toMatchObject(conflict);
      expect(
        await afterSnapshot(
          () => {},
          (tx) => load(tx, '2026-02-01', '2'),
        ),
      ).toBeUndefined();
      expect(await prices(db)).toEqual(['2']);
    },
  );
});

describe.skipIf(!serverUrl)('within', () => {
  test.each(['node-postgres', 'postgres.js'])(
    'a signal interrupts a call on %s, and the transaction goes on',
    async (kind) => {
      const { db, transaction } = await openApplication(kind, serverUrl);
      const { add, all } = await numbersIn(db);
      await transaction(async (client) => {
        const tx = within(db, client);
        const slow = tx.query(sql`select pg_sleep(600)`, { signal: AbortSignal.timeout(20) });
        await expect(slow).rejects.toMatchObject({ code: 'CANCELLED' });
        await tx.query(add(1));
      });
      expect(await all()).toEqual([1]);
    },
  );

  test("the manual's first program prints what the page says", async () => {
    const page = readFileSync(join(root, 'docs/guides/transactions.md'), 'utf8');
    const [, code, output] = /^```js\n(.*?)^```\n\n```text\n(.*?)^```/ms.exec(page);
    const env = { ...process.env, DATABASE_URL: await administer().database() };
    expect(await runNode(['--import', 'tsx', '--input-type=module', '--eval', code], { env })).toBe(output);
  });

  test('refuses a pool, and writes nothing through a client outside a transaction', async () => {
    const { db, orm, pool } = await openApplication('Kysely', serverUrl);
    const { add, all } = await numbersIn(db);
    for (const wrong of [pool, db, {}, undefined])
      expect(() => within(db, wrong)).toThrow(/Give within\(\) an open/);
    expect(() => within(inMemory(), orm)).toThrow(/RED's own/);
    const client = await nodePostgresPool(serverUrl).connect();
    onTestFinished(() => client.release());
    for (const idle of [client, orm, { executeSql: (text, values) => pool.query(text, values) }]) {
      const tx = within(db, idle);
      const writes = [true, false].map((writesLast) =>
        tx.transaction((part) => void part.query(add(1)), { writesLast }),
      );
      for (const write of await Promise.allSettled([...writes, tx.query(add(1))]))
        expect(write.reason).toMatchObject({ code: 'TRANSACTION_ENDED' });
    }
    expect(await all()).toEqual([]);
  });
});

test('every setting that a package changes is one that within puts back', () => {
  const sources = readdirSync(join(root, 'packages'))
    .filter((name) => name !== 'connectors' && name !== 'mirror')
    .flatMap((name) => {
      const folder = join(root, 'packages', name, 'src');
      const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.ts'));
      // A copy refuses a joined handle, as a mirror does, and psql runs the text of a script.
      return files
        .filter((file) => !file.startsWith('copy') && !file.endsWith('script-text.ts'))
        .map((file) => readFileSync(join(folder, file), 'utf8'));
    });
  const changed = [...sources.join().matchAll(/(?:set local |set_config\(')([a-z_.]+)/g)].map(
    ([, name]) => name,
  );
  const lists = ['host/host-settings.ts', 'transaction/settings.ts']
    .map((file) => readFileSync(join(root, 'packages/core/src', file), 'utf8'))
    .join();
  expect(changed).toContain('enable_seqscan');
  // A check's SQL is made read-only in a subtransaction that is always rolled back.
  const lasting = changed.filter((name) => !name.startsWith('red.') && name !== 'transaction_read_only');
  expect(lasting.filter((name) => !lists.includes(name))).toEqual([]);
});
