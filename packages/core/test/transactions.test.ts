import { encodeFields, inMemory, sql, transact } from '@red/core';
import { decodeFields, joinTransaction } from '@red/core/internal';
import { expect, test } from 'vitest';
import { onEveryAdapter, onServer, onSqlAdapters } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';

onEveryAdapter('transactions', (open, adapter) => {
  test('undo actions run newest first, and commit actions only after a commit', async () => {
    const db = await open();
    const seen = [];
    const work = (fail) => (tx) => {
      tx.onRollback(() => seen.push('first'));
      tx.onRollback(() => seen.push('second'));
      tx.onCommit(() => seen.push('committed'));
      if (fail) throw new Error('stop');
    };
    await expect(transact(db, work(true))).rejects.toThrow('stop');
    await transact(db, work(false));
    expect(seen).toEqual(['second', 'first', 'committed']);
  });

  test('a closed handle refuses work', async () => {
    const db = await open();
    await db.close();
    await expect(transact(db, () => {})).rejects.toMatchObject({ code: 'DATABASE_CLOSED' });
  });

  test('waiting for a lock can be cancelled, and the handle works afterwards', async () => {
    const db = await open();
    const [locked, released] = [deferred(), deferred()];
    const holder = transact(db, async (tx) => {
      await tx.lock('a');
      locked.resolve();
      await released.promise;
    });
    await locked.promise;
    const waiter = transact(db, (tx) => tx.lock('a'), { signal: AbortSignal.timeout(50) });
    await expect(waiter).rejects.toMatchObject({ code: 'CANCELLED' });
    released.resolve();
    await holder;
    expect(await transact(db, async (tx) => (await tx.lock('a')) ?? 'free')).toBe('free');
  });

  test.skipIf(adapter === 'server')('using the outer handle inside a transaction fails at once', async () => {
    const db = await open();
    const nested = transact(db, (tx) => tx.guard(() => transact(db, () => {})));
    await expect(nested).rejects.toMatchObject({ code: 'DATABASE_BUSY' });
  });
});

onSqlAdapters('SQL', (open) => {
  test('values go in and come out as the exact text', async () => {
    const db = await open();
    const rows = await db.transaction((tx) =>
      tx.query(sql`
        select ${'9007199254740993'}::bigint as big, ${'{"a_b": 1.10}'}::jsonb as document, ${true}::boolean as yes,
               ${'2026-03-01T10:00:00.123456Z'}::timestamptz as at, ${null}::text as nothing,
               (${['a"b', 'c\\d', null, 'NULL']}::text[])::text as list, 1 as one`),
    );
    expect(rows).toEqual([
      {
        big: '9007199254740993',
        document: '{"a_b": 1.10}',
        yes: 't',
        at: '2026-03-01 10:00:00.123456+00',
        nothing: null,
        list: '{"a\\"b","c\\\\d",NULL,"NULL"}',
        one: '1',
      },
    ]);
  });

  test('COPY carries every character both ways, and an empty result is empty', async () => {
    const db = await open();
    const table = db.name('adm', 'odd "name".x');
    const values = ['a\tb\nc\r\\N\b\f\v\\.', null, '', 'é😀'];
    const [all, none] = await db.transaction((tx) => {
      tx.script(sql`create table ${table} (a text, b text, c text, d text)`);
      tx.copyIn(table, `${encodeFields(values)}\n`);
      return Promise.all([
        tx.copyOut(sql`select * from ${table} where a <> ${"it's \\"}`),
        tx.copyOut(sql`select * from ${table} where false`),
      ]);
    });
    expect(all.toString()).toBe(`${encodeFields(values)}\n`);
    expect(decodeFields(all.toString().slice(0, -1))).toEqual(values);
    expect(none.length).toBe(0);
  });

  test('a write that nobody awaited fails the commit, and the error does not quote the value', async () => {
    const db = await open();
    const table = db.name('adm', 'numbers');
    await db.transaction((tx) => tx.script(sql`create table ${table} (n integer)`));
    const error = await db
      .transaction((tx) => {
        tx.copyIn(table, '1\n');
        tx.copyIn(table, '2\nsecret\n');
      })
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'DATABASE_ERROR', details: { sqlState: '22P02' } });
    expect(JSON.stringify([error.stack, error.cause, error.details])).not.toContain('secret');
    expect(await db.query(sql`select * from ${table}`)).toEqual([]);
  });
});

onServer('a lost connection', (open) => {
  test('is a catchable error, and the next transaction works', async () => {
    const db = await open();
    const lost = db.transaction((tx) => tx.query(sql`select pg_terminate_backend(pg_backend_pid())`));
    await expect(lost).rejects.toMatchObject({ code: 'CONNECTION_FAILED' });
    expect(await db.transaction((tx) => tx.query(sql`select 1 as one`))).toEqual([{ one: '1' }]);
  });
});

onServer('an abort', (open) => {
  const sleep = sql`pg_sleep(600)`;
  const interrupted = {
    'a query': (tx) => tx.query(sql`select ${sleep}`),
    'a script behind other work': (tx) => Promise.all([tx.lock('a'), tx.script(sql`select ${sleep}`)]),
    'a COPY that has begun to send rows': (tx) =>
      tx.copyOut(sql`select n, case when n = 50000 then ${sleep} end from generate_series(1, 50000) n`),
    'a COPY that is storing rows': (tx) => {
      tx.script(sql`create temporary table slow (n integer check (${sleep} is not null)) on commit drop`);
      tx.copyIn(sql`slow`, '1\n');
    },
  };

  test.each(Object.keys(interrupted))('interrupts %s, and the handle works afterwards', async (name) => {
    const db = await open();
    const work = db.transaction(interrupted[name], { signal: AbortSignal.timeout(150) });
    await expect(work).rejects.toMatchObject({ code: 'CANCELLED' });
    expect(await db.transaction((tx) => tx.query(sql`select 1 as one`))).toEqual([{ one: '1' }]);
  });
});

test('a handle that was not awaited, or is none, gets a clear error', () => {
  expect(() => transact(Promise.resolve(inMemory()), () => {})).toThrow(/await connect\(\)/);
  expect(() => transact('postgres://localhost/x', () => {})).toThrow(/Pass the database as connect\(\)/);
});

onSqlAdapters('a handle that joins a transaction', (open) => {
  test('gets only the slots that are marked as shared, whatever their names', async () => {
    const db = await open();
    const slots = (handle, value) => [
      handle.slot('test/settings', () => value),
      handle.slot('test/secret', () => value, { shared: true }),
    ];
    slots(db, 'outer');
    expect(await db.transaction((tx) => slots(joinTransaction(tx), 'joined'))).toEqual(['joined', 'outer']);
  });
});

onSqlAdapters('a query in plain text', (open) => {
  test('is refused with the way to write it', async () => {
    const db = await open();
    const refusal = { code: 'INVALID_OPTIONS', message: expect.stringContaining('sql`select') };
    await expect(db.query('select 1')).rejects.toMatchObject(refusal);
    await expect(db.transaction((tx) => tx.query('select 1'))).rejects.toMatchObject(refusal);
  });
});
