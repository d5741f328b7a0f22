import { deepStrictEqual } from 'node:assert';
import { defineTable, type SqlDatabase } from '@red/core';
import { historise, update } from '@red/historisation';
import postgres from 'postgres';
import { startCountingRelay } from '../../test/support/counting-relay.js';
import { createByHand, type Raise, waysByHand } from '../edits/by-hand.js';
import { type Application, applications } from '../edits/clients.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const clients = 8;
const employee = defineTable({
  name: 'employee',
  key: ['id'],
  columns: { id: 'text', name: 'text', title: 'text', salary: 'numeric' },
});

const raise = (db: SqlDatabase, { id, salary, from }: Raise): Promise<unknown> =>
  update(db, employee, { id }, { set: { salary }, from, user: 'hr' });

/** Scattered keys and dates. A client has keys of its own, so that both methods end with the same history. */
function raiseOf(n: number, keys: number): Raise {
  const id = 1 + (((Math.floor(n / clients) * 7919) % Math.floor(keys / clients)) * clients + (n % clients));
  return {
    id: `E${id}`,
    salary: String(101 + n),
    from: `2026-${String(1 + ((n * 5) % 11)).padStart(2, '0')}-01`,
  };
}

function timeClients(first: number, count: number, each: (n: number) => Promise<unknown>): Promise<number> {
  const work = async (client: number): Promise<void> => {
    for (let n = first + client; n < first + count; n += clients) await each(n);
  };
  return seconds(() => Promise.all(Array.from({ length: clients }, (_, client) => work(client))));
}

const timed = (edit: (n: number) => Promise<unknown>) => ({ edit, times: [] as number[] });

export default async function* editsSuite({ url, rows, rounds }: BenchContext): AsyncIterable<Comparison> {
  const keys = Math.ceil(rows / 10);
  const count = 4000;
  const sql = postgres(url, { max: 1, onnotice: () => {} });
  const staff = Array.from({ length: keys }, (_, n) => ({
    id: `E${n + 1}`,
    name: `Employee ${n + 1}`,
    title: 'Clerk',
    salary: '100',
  }));

  for (const [index, [name, open]] of Object.entries(applications).entries()) {
    const prefix = `edits${index}`;
    const application = await open(url, prefix, clients);
    const { db, transaction } = application;
    await historise(db, employee, staff, { businessDate: '2020-01-01' });
    const ways = Object.entries(waysByHand).map(([way, byHand], place) => {
      const table = `by_hand_${index}_${place}`;
      return {
        way,
        table,
        ...timed((n) => transaction((_red, run) => byHand(run, table, raiseOf(n, keys)))),
      };
    });
    for (const { table } of ways) await sql.unsafe(createByHand(table, keys));
    await sql`vacuum analyze`;

    const red = timed((n) => transaction((handle) => raise(handle(), raiseOf(n, keys))));
    // The first round warms them up.
    for (let round = 0; round <= rounds; round++) {
      for (const { edit, times } of round % 2 ? [red, ...ways] : [...ways, red])
        times.push(await timeClients(round * count, count, edit));
    }
    const digest = async (source: string, from: string, to: string, believed: string): Promise<unknown> =>
      sql.unsafe(`
        select sum(hashtext(concat(id, name, title, salary, day))) from ${source},
          generate_series(date '2025-12-01', '2026-12-01', '1 month') day
        where ${believed} and ${from} <= day and day < ${to}`);
    for (const { table } of ways)
      deepStrictEqual(
        await digest(`${db.schema('psa')}.employee`, 'bdate_from', 'bdate_to', 'closed_run is null'),
        await digest(table, 'valid_from', 'valid_to', `known_to = 'infinity'`),
      );

    const relay = await startCountingRelay(url);
    const watched = await open(relay.url, prefix, 1);
    let trips = 0;
    for (const n of [0, 1, 2]) {
      await watched.transaction(async (handle) => {
        trips = await relay.roundTrips(() => raise(handle(), raiseOf(n, keys)));
      });
    }
    await watched.close();
    await relay.stop();

    for (const { way, times } of ways)
      yield {
        work: `${count.toLocaleString('en')} updates by ${clients} clients, each in a transaction on ${name}`,
        alternative: `Hand-written bitemporal SQL, ${way}`,
        redSeconds: median(red.times.slice(1)),
        alternativeSeconds: median(times.slice(1)),
        target: 0.5,
        note: `${trips} round trips`,
      };
    if (index === 0) yield await growth(application, rounds);
    await application.close();
  }
  await sql.end();
}

/** One key has been edited 10,000 times. It takes turns with keys that have not been edited. */
async function growth({ transaction }: Application, rounds: number): Promise<Comparison> {
  let salary = 1e6;
  const edit = (id: string): Promise<unknown> =>
    transaction((red) => raise(red(), { id, salary: String(++salary), from: '2027-01-01' }));
  for (let n = 0; n < 10_000; n++) await edit('E1');
  const times = { old: [] as number[], fresh: [] as number[] };
  for (let round = 0; round < rounds; round++) {
    let [old, fresh] = [0, 0];
    for (let n = 0; n < 300; n++) {
      old += await seconds(() => edit('E1'));
      fresh += await seconds(() => edit(`E${2 + round * 300 + n}`));
    }
    times.old.push(old);
    times.fresh.push(fresh);
  }
  return {
    work: '300 updates of a key that has had 10,000, by one client',
    alternative: 'RED on keys that have had one or none',
    redSeconds: median(times.old),
    alternativeSeconds: median(times.fresh),
  };
}
