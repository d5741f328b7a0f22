import { sql } from '@red/core';
import { knownNow, read, verify } from '@red/historisation';
import { storageOf } from '@red/historisation/internal';
import { findRuns } from '@red/registry';
import { applyMarts, defineMart, grant, readAs, refreshMarts } from '@red/security-views';
import { expect, test } from 'vitest';
import {
  codeOf,
  csvText,
  day,
  file,
  item,
  itemWith,
  load,
  manyRows,
  timelineOf,
} from '../../packages/historisation/test/support/deliveries.js';
import { pausedFile } from '../../packages/historisation/test/support/watched-file.js';
import { onCitus } from '../support/adapters.js';
import { runOn } from '../support/citus-database.js';
import { openCluster, session } from './cluster.js';

const tally = (rows) =>
  rows.reduce((sums, { value }) => Object.assign(sums, { [value]: (sums[value] ?? 0) + 1 }), {});

async function grantToSelf(db) {
  const [{ role }] = await db.query(sql`select current_user as role`);
  await grant(db, { role, table: item });
  return role;
}

onCitus('a worker that fails', () => {
  test('during a load leaves history unchanged, and the retry succeeds', async () => {
    const { db, url, workers, stop } = await openCluster();
    await load(db, 1, manyRows(30_000));
    const everything = () =>
      runOn(
        url,
        `select (select sum(hashtext(v::text)) from psa.item v) as versions,
                         (select count(*) from tsa.item) as staged, (select count(*) from psa.item_ctl) as runs`,
      );
    const before = await everything();

    const text = csvText(manyRows(30_000, 'b'));
    const source = pausedFile(text, { fileName: 'items.csv' });
    const failed = codeOf(load(db, 2, source));
    await source.reached;
    const writing =
      'select 1 from pg_stat_activity where datname = current_database() and backend_xid is not null';
    for (const worker of workers)
      await expect.poll(() => runOn(worker, writing), { timeout: 60_000 }).not.toEqual([]);
    const restart = await stop(workers[0]);
    source.resume();
    // Citus reports a worker that is lost during a COPY as an error of output.
    expect(await failed).toMatch(/^(CONNECTION_FAILED|DATABASE_ERROR)$/);
    expect(await codeOf(read(db, item))).toBe('CONNECTION_FAILED');

    await restart();
    expect(await everything()).toEqual(before);
    expect(await findRuns(db, { status: 'failed' })).toHaveLength(1);
    expect((await load(db, 2, file(text, { fileName: 'items.csv' }))).counts).toMatchObject({
      changed: 30_000,
    });
    expect((await verify(db)).problems).toEqual([]);
  });

  test('after the coordinator has committed makes readers, refreshes and the next load wait for its part', async () => {
    const { db, url, leaveInDoubt } = await openCluster();
    await load(db, 1, manyRows(200));
    const [role, on] = [await grantToSelf(db), day(2)];
    const valid = `bdate_from <= '${on}' and bdate_to > '${on}'`;
    await applyMarts(db, [
      defineMart({ name: 'kept', sql: `select value from psb.item_ta where ${valid}`, materialised: true }),
    ]);
    const { result: run, recover } = await leaveInDoubt(() => load(db, 2, manyRows(200, 'b')));
    // Plain SQL does not wait, and shows what the others must not.
    expect(Object.keys(tally(await runOn(url, 'select value from psb.item'))).sort()).toEqual(['a', 'b']);

    const waiting = [
      read(db, item, { knownAt: run.knownAt }),
      read(db, item, { on }),
      readAs(db, role, item, { on }),
      runOn(url, `select value from psv.item_ta where ${valid}`),
      knownNow(db).then((at) =>
        runOn(
          url,
          `select value from psb.item_dr where tdate_from <= '${at}' and tdate_to > '${at}' and ${valid}`,
        ),
      ),
      refreshMarts(db).then(() => runOn(url, 'table apb.kept')),
    ];
    const asleep = (count) =>
      expect
        .poll(
          () =>
            runOn(
              url,
              `select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'`,
            ),
          { timeout: 60_000 },
        )
        .toHaveLength(count);
    await asleep(waiting.length);
    const next = load(db, 3, manyRows(200, 'c'));
    await asleep(waiting.length + 1);
    await recover();

    for (const rows of await Promise.all(waiting)) expect(tally(rows)).toEqual({ b: 200 });
    expect((await next).counts).toMatchObject({ changed: 200 });
    for (const id of ['k0', 'k1', 'k2', 'k3']) expect(await timelineOf(db, id)).toBe('a[1,2) b[2,3) c[3,)');
    expect((await verify(db)).problems).toEqual([]);
  });
});

onCitus('a commit', () => {
  test('that changes one shard has two phases too', async () => {
    const { db, url } = await openCluster();
    await load(db, 1, { A: 'a', B: 'b' });
    const commits = async () =>
      (await runOn(url, 'select gid from pg_dist_transaction')).map(({ gid }) => gid);
    const before = await commits();
    await db.transaction(async (tx) => {
      const storage = storageOf(tx);
      const { history } = storage.table(await storage.catalog.definition('item'));
      history.replace('default', new Map([[1, { versions: [], storedStatements: [] }]]));
    });
    expect((await commits()).filter((gid) => !before.includes(gid))).toHaveLength(1);
  });

  test('that comes after the snapshot of verify is not taken for damage, but a stray version is', async () => {
    const { db, url } = await openCluster();
    await load(db, 1, { A: 'a' }, { table: itemWith({}, { name: 'first', distributed: false }) });
    await load(db, 1, manyRows(20));
    const blocker = session(url);
    await blocker.unsafe('begin; lock table psa.first_ctl');
    const verified = verify(db);
    const blocked = `select 1 from pg_stat_activity where datname = current_database() and wait_event = 'relation'`;
    await expect.poll(() => runOn(url, blocked), { timeout: 60_000 }).toHaveLength(1);
    await load(db, 2, manyRows(20, 'b'));
    await blocker.unsafe('commit');
    expect((await verified).problems).toEqual([]);

    await runOn(url, 'update psa.item set opened_run = 99 where bsk = 1');
    expect((await verify(db)).ok).toBe(false);
  });

  test('is seen whole or not at all by reads that run beside it', async () => {
    const { db } = await openCluster();
    await load(db, 1, manyRows(100, '1'));
    const role = await grantToSelf(db);
    let loading = true;
    const watch = async (look) => {
      const seen = [];
      while (loading) seen.push(...Object.values(tally(await look())));
      return seen;
    };
    const watchers = [
      () => read(db, item),
      () => readAs(db, role, item),
      () => db.query(sql`select value from psv.item`),
    ].map(watch);
    for (let number = 2; number <= 25; number++) await load(db, number, manyRows(100, String(number)));
    loading = false;
    for (const seen of await Promise.all(watchers)) expect(new Set(seen)).toEqual(new Set([100]));
  });
});
