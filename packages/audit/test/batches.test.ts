import { closeBatch, openBatch, trackTable, undoBatch, withBatch } from '@red/audit';
import { connect } from '@red/core';
import { raw } from '@red/core/internal';
import { findRuns, getRun, listDatasets, reverseRun, runLog } from '@red/registry';
import postgres from 'postgres';
import { expect, onTestFinished, test } from 'vitest';
import { asSuperuser, onSqlAdapters, serverUrl, uniquePrefix } from '../../../test/support/adapters.js';
import { deferred } from '../../../test/support/deferred.js';
import { application, refusal } from './application.js';

async function start(db, definition) {
  const app = await application(db, definition);
  await trackTable(db, app.orders);
  return {
    ...app,
    batch: (text, options = {}) => withBatch(db, options, (tx) => tx.script(raw(app.named(text)))),
    items: () => app.column("select id || ':' || item from app.orders order by id"),
  };
}

const raised = (sqlState) => refusal('DATABASE_ERROR', { sqlState });

onSqlAdapters('batches', (open) => {
  test('a batch made in SQL is the same run as one made by withBatch', async () => {
    const writes =
      "insert into app.orders values (1, 'a'), (2, 'a'); update app.orders set item = 'b' where id = 1; delete from app.orders";
    const app = await start(await open());
    const ours = await app.batch(writes, { dataset: 'shop', user: 'loader' });
    const counts = { [app.orders]: { inserted: 2, updated: 1, deleted: 2 } };
    expect(ours.counts).toEqual(counts);

    const id = Number(await app.column("select adm.create_batch('store', 'loader')"));
    await app.run(`select adm.use_batch(${id}); ${writes}`);
    expect(await app.query(`select * from adm.count_batch(${id})`)).toEqual([
      { table_name: app.orders, inserted: '2', updated: '1', deleted: '2' },
    ]);
    await app.run(`select adm.close_batch(${id})`);

    const [theirs, mine] = await findRuns(app.db, { kind: 'batch', status: 'done', user: 'loader' });
    const instants = { startedAt: expect.any(String), endedAt: expect.any(String) };
    expect(theirs).toEqual({ ...mine, ...instants, id: theirs.id, group: id, dataset: 'store', counts });
    const log = async (group) => (await runLog(app.db, { group })).map(({ run, at, ...entry }) => entry);
    expect(await log(id)).toEqual(await log(ours.id));
    expect(await listDatasets(app.db)).toMatchObject([
      { name: 'shop', tables: [app.orders] },
      { name: 'store', tables: [app.orders] },
    ]);
    await reverseRun(app.db, theirs.id);
    expect((await getRun(app.db, theirs.id)).status).toBe('reversed');
  });

  test('work that throws is rolled back, and its batch has failed', async () => {
    const app = await start(await open());
    await expect(app.batch("insert into app.orders values (1, 'a'), (1, 'b')")).rejects.toMatchObject(
      raised('23505'),
    );
    expect(await findRuns(app.db, { kind: 'batch' })).toMatchObject([{ status: 'failed', counts: {} }]);
    expect(await app.query('select from history.orders')).toEqual([]);
  });

  test('a closed batch, and a closed part of one, take no more writes', async () => {
    const app = await start(
      await open(),
      'create table app.orders (id int primary key); create table app.lines (id int primary key)',
    );
    await trackTable(app.db, `${app.schema}.lines`);
    const { id, stamp } = await openBatch(app.db);
    await app.run(
      `${stamp}; insert into app.orders values (1); select adm.close_extract(${id}, 'app.orders')`,
    );
    await expect(app.run(`${stamp}; delete from app.orders`)).rejects.toMatchObject(raised('RA002'));
    await app.run(`${stamp}; insert into app.lines values (1)`);
    await expect(app.run(`select adm.close_batch(${id}, 'over')`)).rejects.toMatchObject(raised('RA003'));
    expect(Object.keys(await closeBatch(app.db, id))).toEqual([app.orders, `${app.schema}.lines`]);

    await expect(app.run(`${stamp}; delete from app.lines`)).rejects.toMatchObject(raised('RA001'));
    await expect(closeBatch(app.db, id)).rejects.toMatchObject(refusal('BATCH_NOT_OPEN'));
    expect((await runLog(app.db, { group: id }))[1]).toMatchObject({
      code: 'EXTRACT_CLOSED',
      details: { table: app.orders, counts: { inserted: 1 } },
    });
  });

  test('what a failed batch committed can be undone, once', async () => {
    const app = await start(await open());
    const { id, stamp } = await openBatch(app.db, { user: 'loader' });
    await app.run(`${stamp}; insert into app.orders values (1, 'a')`);
    await expect(undoBatch(app.db, id)).rejects.toMatchObject(refusal('NOT_REVERSIBLE'));
    await closeBatch(app.db, id, 'failed');
    expect((await undoBatch(app.db, id)).counts).toEqual({
      [app.orders]: { inserted: 0, updated: 0, deleted: 1 },
    });
    expect(await app.items()).toEqual([]);
    await expect(undoBatch(app.db, id)).rejects.toMatchObject(refusal('ALREADY_REVERSED'));
    await expect(undoBatch(app.db, 999)).rejects.toMatchObject(refusal('BATCH_NOT_FOUND'));
  });

  test('an undo names the later writers of its rows, and minds no others', async () => {
    const app = await start(await open());
    const first = await app.batch("insert into app.orders values (1, 'a'), (2, 'a')");
    const second = await app.batch("update app.orders set item = 'b' where id = 1");
    await app.run("insert into app.orders values (3, 'c')");
    const conflict = refusal('UNDO_CONFLICT', {
      table: app.orders,
      writers: [{ batch: second.id, rows: 1 }],
    });
    await expect(undoBatch(app.db, first.id)).rejects.toMatchObject(conflict);

    await undoBatch(app.db, second.id);
    expect(await app.items()).toEqual(['1:a', '2:a', '3:c']);
    await app.run('delete from app.orders where id = 2');
    await expect(undoBatch(app.db, first.id)).rejects.toThrow('outside a batch');
  });

  test('an undo follows foreign keys, and takes no row with it that the batch did not write', async () => {
    const app = await start(
      await open(),
      `create table app.orders (id int generated always as identity primary key, item text unique,
                                loud text generated always as (upper(item)) stored);
       create table app.lines (id int primary key, parent int references app.orders on delete cascade);
       insert into app.orders (item) values ('a'); insert into app.lines values (1, 1)`,
    );
    await trackTable(app.db, `${app.schema}.lines`);
    const { id } = await app.batch(
      "delete from app.orders; insert into app.orders (item) values ('a'); insert into app.lines values (2, 2)",
    );
    await app.run('insert into app.lines values (3, 2)');
    await expect(undoBatch(app.db, id)).rejects.toMatchObject(
      refusal('UNDO_CONFLICT', { constraint: 'lines_parent_fkey' }),
    );

    await app.run('delete from app.lines where id = 3');
    await undoBatch(app.db, id);
    expect(await app.items()).toEqual(['1:a']);
    expect(await app.query('select id, parent from app.lines')).toEqual([{ id: '1', parent: '1' }]);
  });

  test('an undo is refused where a unique value has been taken, or a table keeps no history', async () => {
    const app = await start(
      await open(),
      "create table app.orders (id int primary key, item text unique); insert into app.orders values (1, 'a')",
    );
    const deleting = await app.batch('delete from app.orders');
    await app.run("insert into app.orders values (2, 'a')");
    await expect(undoBatch(app.db, deleting.id)).rejects.toMatchObject(
      refusal('UNDO_CONFLICT', { sqlState: '23505' }),
    );
    await trackTable(app.db, app.orders, { history: false });
    await expect(undoBatch(app.db, deleting.id)).rejects.toMatchObject(refusal('NOT_REVERSIBLE'));
    expect(await app.items()).toEqual(['2:a']);
  });
});

asSuperuser.onServer('batches on a pool', (open) => {
  test("stamps stay in their transaction, and the work has the connection's settings", async () => {
    const app = await application(await open());
    const pool = postgres(serverUrl, {
      max: 2,
      onnotice: () => {},
      connection: { search_path: app.schema, timezone: 'Asia/Tokyo' },
    });
    onTestFinished(() => pool.end());
    const db = await connect(pool, { prefix: uniquePrefix() });
    await trackTable(db, app.orders);
    const batches = await Promise.all(
      Array.from({ length: 8 }, async (_, id) => {
        const insert = raw(`insert into orders values (${id}, current_setting('timezone'))`);
        const batch = await withBatch(db, { user: `user ${id}` }, (tx) => tx.query(insert));
        await pool`insert into orders values (${100 + id})`;
        return batch;
      }),
    );
    expect(
      await app.column(
        "select concat_ws(' ', create_batch_id, created_by, item) from app.orders order by id",
      ),
    ).toEqual([
      ...batches.map((batch, id) => `${batch.id} user ${id} Asia/Tokyo`),
      ...Array(8).fill((await app.column('select session_user'))[0]),
    ]);
  });

  test('two writers can each close their own part at once', async () => {
    const app = await start(
      await open(),
      'create table app.orders (id int primary key); create table app.lines (id int primary key)',
    );
    await trackTable(app.db, `${app.schema}.lines`);
    const { id, stamp } = await openBatch(app.db);
    const written = [deferred(), deferred()];
    const load = (table, index) =>
      app.db.transaction(async (tx) => {
        await tx.script(raw(app.named(`${stamp}; insert into app.${table} values (1)`)));
        written[index].resolve();
        await written[1 - index].promise;
        await tx.script(raw(app.named(`select adm.close_extract(${id}, 'app.${table}')`)));
      });
    await Promise.all(['orders', 'lines'].map(load));
    expect(Object.values(await closeBatch(app.db, id))).toMatchObject([{ inserted: 1 }, { inserted: 1 }]);
  });

  test('closing waits for a writer, and counts it', async () => {
    const app = await start(await open());
    const { id, stamp } = await openBatch(app.db);
    const written = deferred();
    const writer = app.db.transaction(async (tx) => {
      await tx.script(raw(`${stamp}; insert into ${app.orders} values (1)`));
      written.resolve();
      const waiting = raw(
        'select from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))',
      );
      await expect.poll(() => tx.query(waiting), { timeout: 30_000 }).toHaveLength(1);
    });
    await written.promise;
    const [counts] = await Promise.all([closeBatch(app.db, id), writer]);
    expect(counts[app.orders].inserted).toBe(1);
  });
});
