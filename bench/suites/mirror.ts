import { setTimeout } from 'node:timers/promises';
import postgres, { type Sql } from 'postgres';
import { postgresBinaries, type Server, startLocalPostgres } from '../../test/support/local-postgres.js';
import { startCommand } from '../mirror/command-process.js';
import { measureDelay } from '../mirror/delay.js';
import { fillOrders, historyTrigger, orderColumns, scatteredUpdates } from '../mirror/orders.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const settings = ['shared_buffers=1GB', 'max_wal_size=8GB'];
const maxMegabytes = 400;

interface Place {
  readonly url: string;
  readonly sql: Sql;
}

type NewDatabase = (server: Server, name: string) => Promise<Place>;

async function until(sql: Sql, condition: string): Promise<void> {
  while (!(await sql.unsafe(`select ${condition} as holds`))[0]?.holds) await setTimeout(20);
}

/** Updates only ever raise `total`, so its sum shows that all have arrived. */
async function digestOf(sql: Sql, table: string): Promise<string> {
  const [row] = await sql.unsafe(
    `select concat_ws(' ', count(*), sum(total), sum(hashtext(state || id))) as digest from ${table}`,
  );
  return row?.digest;
}

/** A subscriber with its first copy of the table, which takes no changes until it is enabled. */
async function subscribe({ sql }: Place, name: string, source: Place): Promise<void> {
  await sql.unsafe(`create table orders (${orderColumns})`);
  await sql.unsafe(`create subscription ${name} connection '${source.url}' publication for_subscribers`);
  await until(sql, "(select bool_and(srsubstate = 'r') from pg_subscription_rel)");
  await sql.unsafe(`alter subscription ${name} disable`);
}

async function* catchingUp(
  source: Place,
  target: Server,
  newDatabase: NewDatabase,
  { rows, rounds }: BenchContext,
): AsyncGenerator<Comparison> {
  const [tableRows, updates] = [rows / 2, rows * 0.3];
  await source.sql.unsafe(`create table orders (${orderColumns}); ${fillOrders('orders', tableRows)}`);
  await source.sql.unsafe('create publication for_subscribers for table orders');
  const places = {
    red: await newDatabase(target, 'warehouse'),
    trigger: await newDatabase(target, 'with_trigger'),
    plain: await newDatabase(target, 'plain'),
  };
  const memory: number[] = [];
  const mirror = async (): Promise<unknown> =>
    memory.push(await startCommand(source.url, places.red.url, '--once').ended);
  const first = {
    red: await seconds(mirror),
    plain: await seconds(() => subscribe(places.plain, 'plain', source)),
  };
  await subscribe(places.trigger, 'trigger', source);
  await places.trigger.sql.unsafe(historyTrigger);
  yield {
    work: `First snapshot, ${tableRows} rows`,
    redSeconds: first.red,
    alternative: 'subscriber, no history',
    alternativeSeconds: first.plain,
    note: `${memory.pop()} MB`,
  };

  const times = { red: [] as number[], trigger: [] as number[], plain: [] as number[] };
  const methods = ['red', 'trigger', 'plain'] as const;
  for (let round = 0; round < rounds; round++) {
    await source.sql.unsafe('set synchronous_commit = off');
    await source.sql.unsafe(scatteredUpdates(tableRows, updates));
    await source.sql.unsafe('reset synchronous_commit');
    const [last] = await source.sql`select pg_current_wal_insert_lsn() as position`;
    await source.sql`update orders set total = total + 1 where id = 1`;
    await source.sql`vacuum analyze orders`;
    for (const method of [...methods.slice(round % 3), ...methods.slice(0, round % 3)]) {
      const { sql } = places[method];
      await sql`vacuum analyze`;
      await Promise.all([sql`checkpoint`, source.sql`checkpoint`]);
      const applied = `(select remote_lsn > '${last?.position}' from pg_replication_origin_status, pg_subscription
                        where external_id = 'pg_' || oid and subname = '${method}')`;
      const apply = (): Promise<void> =>
        sql.unsafe(`alter subscription ${method} enable`).then(() => until(sql, applied));
      times[method].push(await seconds(method === 'red' ? mirror : apply));
      if (method !== 'red') await sql.unsafe(`alter subscription ${method} disable`);
      if (
        (await digestOf(sql, method === 'red' ? 'psb.orders' : 'orders')) !==
        (await digestOf(source.sql, 'orders'))
      )
        throw new Error(`The method ${method} differs from the source.`);
    }
  }
  const peak = Math.max(...memory);
  const catchUp = { work: `Catching up on ${updates} scattered updates`, redSeconds: median(times.red) };
  const note = `${peak} MB, of ${maxMegabytes} allowed${peak > maxMegabytes ? ', missed' : ''}`;
  yield {
    ...catchUp,
    alternative: 'subscriber with a history trigger',
    alternativeSeconds: median(times.trigger),
    target: 2,
    note,
  };
  yield { ...catchUp, alternative: 'subscriber, no history', alternativeSeconds: median(times.plain) };
  yield await measureDelay({
    source: source.sql,
    sourceUrl: source.url,
    warehouseUrl: places.red.url,
    tables: ['orders'],
    rows: tableRows,
  });
}

/** `red mirror` as a whole process, beside Postgres's own subscriber. Source and target are two servers of the suite's own. */
export default async function* mirrorSuite(context: BenchContext): AsyncGenerator<Comparison> {
  const binaries = postgresBinaries();
  if (!binaries) throw new Error('The suite starts servers of its own, and needs the programs of Postgres.');
  const source = await startLocalPostgres(binaries, [...settings, 'wal_level=logical']);
  // Otherwise a subscriber may wait five seconds before it starts.
  const target = await startLocalPostgres(binaries, [...settings, 'wal_retrieve_retry_interval=10ms']);
  const pools: Sql[] = [];
  const open = (url: string): Sql =>
    pools[pools.push(postgres(url, { max: 1, onnotice: () => {} })) - 1] as Sql;
  const newDatabase: NewDatabase = async (server, name) => {
    await open(server.url).unsafe(`create database ${name}`);
    const url = server.url.replace(/postgres$/, name);
    return { url, sql: open(url) };
  };
  try {
    yield* catchingUp(await newDatabase(source, 'shop'), target, newDatabase, context);
    const { url: sourceUrl, sql } = await newDatabase(source, 'many');
    const [tables, rows] = [Array.from({ length: 10 }, (_, number) => `orders${number}`), context.rows / 20];
    for (const table of tables)
      await sql.unsafe(`create table ${table} (${orderColumns}); ${fillOrders(table, rows)}`);
    yield await measureDelay({
      source: sql,
      sourceUrl,
      warehouseUrl: (await newDatabase(target, 'many')).url,
      tables,
      rows,
    });
  } finally {
    await Promise.all(pools.map((pool) => pool.end()));
    await Promise.all([source.stop(), target.stop()]);
  }
}
