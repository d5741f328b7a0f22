import { strictEqual } from 'node:assert';
import { type ActivityOptions, activity, currentInstant, trackTable } from '@red/audit';
import { connect, defineTable, type SqlDatabase } from '@red/core';
import { editsOf, put } from '@red/historisation';
import postgres, { type Sql } from 'postgres';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

type Options = ActivityOptions<string | ReturnType<typeof editsOf>>;

const users = 100;
const pageSize = 50;

async function createTracked(sql: Sql, db: SqlDatabase, table: string): Promise<void> {
  await sql.unsafe(`create table ${table} (id integer primary key, status text, amount integer, note text)`);
  await trackTable(db, table);
}

const insertRows = (table: string, first: number, last: number): string =>
  `insert into ${table} select i, 'new', i % 100, md5(i::text) from generate_series(${first}, ${last}) as i`;
const asUser = (user: string, statement: string): string =>
  `set local adm.user_name = '${user}'; ${statement}`;

/** Two tracked tables with `entries` in all, and a fiftieth as many edits. Gives the pages to time, by name. */
async function writeHistory(sql: Sql, db: SqlDatabase, entries: number): Promise<Record<string, Options>> {
  const tables = [`orders_${entries}`, `claims_${entries}`];
  const rows = entries / 2 / users;
  let middle = '';
  for (const table of tables) await createTracked(sql, db, table);
  for (let user = 0; user < users; user++) {
    for (const table of tables)
      await sql.unsafe(asUser(`u${user}`, insertRows(table, user * rows, (user + 1) * rows - 1)));
    if (user === users / 2) middle = await currentInstant(db);
  }
  await sql.unsafe(
    asUser(
      'busy',
      `do $$ begin for i in 1..${entries / 200} loop update ${tables[0]} set amount = -i where id = 0; end loop; end $$`,
    ),
  );

  const price = defineTable({
    name: `price_${entries}`,
    key: ['id'],
    columns: { id: 'integer', amount: 'integer' },
  });
  for (let id = 0; id < entries / 50; id++)
    await put(db, price, { id, amount: 1 }, { user: id < pageSize ? 'u0' : 'u1' });
  await sql.unsafe('vacuum analyze');
  return {
    'everybody, on a row that is changed very often': { tables },
    'a user whose entries are the oldest': { tables, user: 'u0' },
    'ten users': { tables, user: Array.from({ length: 10 }, (_, index) => `u${index * 10}`) },
    'the middle of history': { tables, until: middle },
    'the edits of a user whose entries are the oldest': { tables: [editsOf(price)], user: 'u0' },
  };
}

/** The two take turns, so that other load falls on both. */
async function inTurns(
  times: number,
  work: (side: 0 | 1, turn: number) => Promise<unknown>,
): Promise<[number, number]> {
  const taken: [number[], number[]] = [[], []];
  for (let turn = 0; turn < times; turn++)
    for (const side of turn % 2 === 0 ? ([0, 1] as const) : ([1, 0] as const))
      taken[side].push(await seconds(() => work(side, turn)));
  return [median(taken[0]), median(taken[1])];
}

async function* pages(sql: Sql, db: SqlDatabase, entries: number): AsyncIterable<Comparison> {
  const sizes = [entries, 10_000] as const;
  const histories = [await writeHistory(sql, db, sizes[0]), await writeHistory(sql, db, sizes[1])] as const;
  for (const name of Object.keys(histories[0])) {
    const [redSeconds, alternativeSeconds] = await inTurns(40, async (side) =>
      strictEqual((await activity(db, histories[side][name])).entries.length, pageSize),
    );
    const [large, small] = sizes.map((size) => size.toLocaleString('en'));
    yield {
      work: `A page among ${large} entries: ${name}`,
      alternative: `Among ${small}`,
      redSeconds,
      alternativeSeconds,
      target: 0.67,
    };
  }
}

async function* writes(sql: Sql, db: SqlDatabase, rows: number, rounds: number): AsyncIterable<Comparison> {
  for (const user of ['', 'ann']) {
    const tables = [`indexed_${user}`, `plain_${user}`] as const;
    for (const table of tables) await createTracked(sql, db, table);
    const [tracked] = await sql.unsafe(
      `select id from adm.tracked_table where relation = '${tables[1]}'::regclass`,
    );
    await sql.unsafe(`
      drop index history.red_history_time_${tracked?.id}, history.red_history_user_${tracked?.id}, history.red_history_key_${tracked?.id};
      create index on history.${tables[1]} (id); set adm.user_name = '${user}'`);
    for (const table of tables) await sql.unsafe(insertRows(table, 1, rows));
    const timings = {
      [`UPDATE of ${rows.toLocaleString('en')} rows`]: await inTurns(rounds, async (side) =>
        sql.unsafe(`update ${tables[side]} set amount = amount + 1`),
      ),
      'Single-row UPDATE': await inTurns(2000, async (side, turn) =>
        sql.unsafe(`update ${tables[side]} set amount = amount + 1 where id = $1`, [1 + (turn % rows)], {
          prepare: true,
        }),
      ),
    };
    for (const [work, [redSeconds, alternativeSeconds]] of Object.entries(timings))
      yield {
        work: `${work}, ${user ? 'with' : 'without'} a user`,
        alternative: "Without the feed's indexes",
        redSeconds,
        alternativeSeconds,
      };
  }
}

export default async function* activitySuite({ url, rows, rounds }: BenchContext): AsyncIterable<Comparison> {
  // Waiting for the disk at each commit would hide the triggers.
  const sql = postgres(url, { max: 1, onnotice: () => {}, connection: { synchronous_commit: 'off' } });
  await sql`alter database ${sql(new URL(url).pathname.slice(1))} set synchronous_commit = off`;
  const db = await connect(url);
  try {
    yield* pages(sql, db, Math.ceil(rows / 10_000) * 10_000);
    yield* writes(sql, db, Math.ceil(rows / 10), rounds);
  } finally {
    await Promise.all([sql.end(), db.close()]);
  }
}
