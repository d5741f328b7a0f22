import { fork } from 'node:child_process';
import { once } from 'node:events';
import { connect, sql } from '@red/core';
import { verify, versions } from '@red/historisation';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { bundleChild } from '../../../test/support/bundle-child.js';
import { postgresBinaries, startLocalPostgres } from '../../../test/support/local-postgres.js';
import { canMirror, catchUp, tableOf, useSourceServer } from './support/source.js';
import { lasting, workload, workloadTables } from './support/workload.js';

const openSource = useSourceServer();
const seed = Number(process.env.RED_TEST_SEED ?? 22);
const rounds = 10 * Number(process.env.RED_TEST_EFFORT ?? 1);

function randomNumbers(seed) {
  const numbers = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed, numRuns: 5000 * rounds });
  return (below) => numbers.pop() % below;
}

/** A mirror in a process of its own, which can be killed. */
async function mirrorProcess(warehouse, source) {
  const script = await bundleChild(new URL('./workload.child.ts', import.meta.url));
  let [child, exited, errors, commits] = [undefined, undefined, '', 0];
  const start = () => {
    child = fork(script, [warehouse, source], { execArgv: [], stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
    exited = once(child, 'exit');
    child.stderr.on('data', (text) => (errors += text));
    child.on('message', (type) => (commits += type === 'changes' ? 1 : 0));
  };
  const kill = () => Promise.all([child.kill('SIGKILL'), exited]);
  onTestFinished(kill);
  start();
  return {
    kill,
    restart: () => kill().then(start),
    get commits() {
      if (child.exitCode !== null) throw new Error(`The mirror has ended: ${errors}`);
      return commits;
    },
  };
}

/** A row by its lasting column names, with values as text and without its NULLs. */
const stateOf = (row) =>
  row &&
  Object.fromEntries(
    Object.entries(row).map(([name, value]) => [lasting(name), value === null ? null : String(value)]),
  );

/** A state that differs from the one before in no column that it still has makes no version. */
function changesOf(entries) {
  const isSame = (now, before) =>
    now && before
      ? Object.entries(now).every(([name, value]) => value === (before[name] ?? null))
      : now === (before ?? null);
  return entries.filter(({ state }, index) => !isSame(state, entries[index - 1]?.state));
}

async function historyOf(db, table, id) {
  const found = await versions(db, table, { id });
  return found.flatMap(({ row, from, to }, index) => [
    { state: stateOf(row), time: from },
    ...(to.startsWith('9999') || found[index + 1]?.from === to ? [] : [{ state: null, time: to }]),
  ]);
}

test.runIf(canMirror)(
  `history equals the triggers' log after a random workload with schema changes and kills (seed ${seed})`,
  async () => {
    const random = randomNumbers(seed);
    const source = await openSource(workloadTables);
    // The warehouse's own setting would let a crash undo the last commits.
    const warehouse = await startLocalPostgres(postgresBinaries(), ['fsync=off', 'synchronous_commit=off']);
    const db = await connect(warehouse.url);
    onTestFinished(() => db.close().finally(warehouse.stop));
    const load = workload(random);
    const attempt = (transaction) =>
      source.run(`set local deadlock_timeout = 20; ${transaction}`).catch(() => {});
    const write = (count) =>
      Promise.all(
        Array.from({ length: 3 }, () => Array.from({ length: count }, () => load.transaction(false))).map(
          async (list) => {
            for (const transaction of list) await attempt(transaction);
          },
        ),
      );
    const lastLogged = async () => Number((await source.run('select max(id) from truth.log'))[0].max);

    const child = await mirrorProcess(warehouse.url, source.url);
    const busy = workload(randomNumbers(seed + 1));
    const sums = new Set();
    async function untilNextCommit() {
      for (const before = child.commits; child.commits === before; ) {
        await attempt(busy.transaction(false));
        await attempt('select pg_sleep(0.02)');
      }
      const [{ sum }] = await db.query(
        sql`select (select sum(balance) from psb.accounts) + (select sum(balance) from psb.items) as sum`,
      );
      sums.add(sum);
    }
    await untilNextCommit();
    const afterSnapshot = await lastLogged();

    const cut =
      "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'red mirror'";
    const mark = (round) => `
      update accounts set body = 'round ${round}' where id = (select min(id) from accounts);
      update items set id = id; insert into queue (id, balance) values (0, 0); delete from queue where id = 0`;
    const faults = [
      () => child.restart(),
      () => source.run(cut),
      () => source.server.crash(),
      () => warehouse.crash(),
      () => child.restart(),
    ];
    for (let round = 0; round < rounds; round++) {
      for (let step = 0; step < 3; step++) {
        await Promise.all([write(5), attempt(load.transaction(true))]);
        await load.readColumns(source);
      }
      // The fault comes while the mirror works on these, and on a snapshot if a schema change needs one.
      await Promise.all([write(random(6)).then(faults[round % faults.length]), write(5)]);
      await expect.poll(() => load.readColumns(source).then(() => true)).toBe(true);
      await untilNextCommit();
      await expect.poll(() => source.run(mark(round))).toBeDefined();
      await expect
        .poll(() => db.query(sql`select 1 from psb.accounts where body = ${`round ${round}`} limit 1`))
        .toHaveLength(1);
      load.nextRound();
    }
    await child.kill();
    await catchUp(db, source);

    const log = await source.run(`
      select distinct on (name, key, tx::text::bigint) id::int, name, key, state, tx::text,
             extract(epoch from pg_xact_commit_timestamp(tx))::float * 1000 as time
      from truth.log order by name, key, tx::text::bigint, id desc`);
    log.sort((left, right) => left.id - right.id);
    const timesOfTransactions = new Map();
    let compared = 0;
    for (const name of ['accounts', 'items', 'queue']) {
      const table = await tableOf(db, name);
      for (let id = 1; id <= 12; id++) {
        const entries = log.filter((entry) => entry.name === name && entry.key === id);
        const expected = changesOf(entries.map((entry) => ({ ...entry, state: stateOf(entry.state) })));
        const history = await historyOf(db, table, id);
        // The snapshot stands for the states before it.
        const kept = expected.slice(expected.length - history.length);
        expect(kept.length, `${name} ${id}`).toBeGreaterThanOrEqual(
          expected.filter((entry) => entry.id > afterSnapshot).length,
        );
        expect(
          history.map(({ state }) => ({ state })),
          `${name} ${id}`,
        ).toMatchObject(kept.map(({ state }) => ({ state })));
        for (const [index, { id: logged, tx, time }] of kept.entries()) {
          if (logged <= afterSnapshot) continue;
          const stored = history[index].time;
          // A transaction that read the clock before the one ahead of it in the WAL is dated just after that.
          expect(Date.parse(stored) - time).toSatisfy((late) => late > -1.01 && late < 5000);
          expect(timesOfTransactions.get(tx) ?? stored).toBe(stored);
          timesOfTransactions.set(tx, stored);
          compared++;
        }
      }
    }
    expect(compared).toBeGreaterThan(50 * rounds);
    expect([...sums]).toEqual(['0']);
    expect((await verify(db)).problems).toEqual([]);
    expect(await db.query(sql`select code from adm.run_log where level = 'warning'`)).toEqual([]);
  },
  20_000 * rounds,
);
