import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { csv } from '@red/connectors';
import { connect, type Database } from '@red/core';
import { historise } from '@red/historisation';
import postgres from 'postgres';
import { startCountingRelay } from '../../test/support/counting-relay.js';
import { dbtStyle, declarationsOf } from '../load/baselines.js';
import { shapes } from '../load/shapes.js';
import { CustomerFile, customer } from '../small/customers.js';
import { dayOf, inTurns } from '../small/in-turns.js';
import type { BenchContext, Comparison } from '../suite.js';

const fewKeys = 10_000;
const versionsPerKey = 20;
const snapshots = dbtStyle(shapes.customer, false);
const declarations = declarationsOf(shapes.customer);

/** A warehouse that gets a delta on each following day. */
class Warehouse {
  readonly db: Database;
  readonly file: CustomerFile;
  day = 0;

  constructor(db: Database, file: CustomerFile) {
    this.db = db;
    this.file = file;
  }

  async loadDelta(rows: number, db: Database = this.db): Promise<void> {
    const source = csv(this.file.delta(rows, ++this.day));
    const { counts } = await historise(db, customer, source, {
      mode: 'delta',
      businessDate: dayOf(this.day),
    });
    if (counts.changed !== rows) throw new Error(`A delta of ${rows} rows changed ${counts.changed}.`);
  }
}

async function snapshot(sql: postgres.Sql, content: Readable, statements: string): Promise<void> {
  await sql.begin(async (tx): Promise<void> => {
    await tx.unsafe(`set local work_mem = '256MB'; create unlogged table staging (${declarations})`);
    await pipeline(content, await tx`copy staging from stdin (format csv, header)`.writable());
    await tx.unsafe(`analyze staging; ${statements}; drop table staging`);
  });
}

async function countRoundTrips(url: string, warehouse: Warehouse): Promise<string> {
  const relay = await startCountingRelay(url);
  let db: Database | undefined;
  try {
    const connecting = await relay.roundTrips(async () => {
      db = await connect(relay.url, { prefix: 'many' });
    });
    const first = await relay.roundTrips(() => warehouse.loadDelta(1, db));
    const warm = await relay.roundTrips(() => warehouse.loadDelta(1, db));
    const verdict = `target 10${warm > 10 ? ', missed' : ''}`;
    return `${warm} round trips (${verdict}); ${first} on a new handle, after ${connecting} to connect`;
  } finally {
    await db?.close();
    await relay.stop();
  }
}

/** Deltas from CSV on warm connections, in which every row is a change to a key that is picked at random. */
export default async function delta({ url, folder, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const sql = postgres(url, { max: 1, onnotice: () => {} });
  const opened: Database[] = [];
  async function warehouseOf(prefix: string, keys: number): Promise<Warehouse> {
    const warehouse = new Warehouse(await connect(url, { prefix }), new CustomerFile(folder, keys));
    opened.push(warehouse.db);
    await historise(warehouse.db, customer, csv(warehouse.file.path), { businessDate: dayOf(0) });
    return warehouse;
  }
  const checksum = async (relation: string): Promise<unknown> =>
    (
      await sql.unsafe(
        `select sum(hashtextextended(row(${Object.keys(shapes.customer.columns)})::text, 0)) from ${relation}`,
      )
    )[0]?.sum;

  try {
    const many = await warehouseOf('many', rows);
    const few = await warehouseOf('few', fewKeys);
    const deepKeys = Math.min(Math.ceil(rows / versionsPerKey / 2), 100_000);
    const deep = await warehouseOf('deep', deepKeys);
    while (deep.day < versionsPerKey - 1) await deep.loadDelta(deepKeys);
    await snapshot(sql, createReadStream(many.file.path), snapshots.first(dayOf(0)));
    await sql`vacuum analyze`;
    await sql`checkpoint`;

    const beside = await inTurns(2 * rounds + 1, {
      red: () => many.loadDelta(100),
      dbt: () =>
        snapshot(sql, Readable.from([many.file.delta(100, many.day)]), snapshots.daily(dayOf(many.day))),
    });
    if (
      (await checksum(snapshots.current)) !==
      (await checksum("many_psb.customer_ta where bdate_to = '9999-12-31'"))
    )
      throw new Error('RED and dbt-style disagree after the deltas.');

    const sizes = await inTurns(20 * rounds, {
      many: () => many.loadDelta(100),
      few: () => few.loadDelta(100),
      deep: () => deep.loadDelta(100),
    });
    const single = await inTurns(50 * rounds, { many: () => many.loadDelta(1), few: () => few.loadDelta(1) });

    const work = 'A delta of 100 rows';
    const own = { alternative: `The same at ${fewKeys.toLocaleString('en')} keys`, target: 1 / 1.5 };
    return [
      { work, alternative: 'dbt-style', redSeconds: beside.red, alternativeSeconds: beside.dbt, target: 20 },
      { ...own, work, redSeconds: sizes.many, alternativeSeconds: sizes.few },
      {
        ...own,
        work: `${work}, on ${deepKeys.toLocaleString('en')} keys with ${versionsPerKey} versions each`,
        redSeconds: sizes.deep,
        alternativeSeconds: sizes.few,
      },
      {
        work: 'A delta of one row',
        alternative: own.alternative,
        redSeconds: single.many,
        alternativeSeconds: single.few,
        note: await countRoundTrips(url, many),
      },
    ];
  } finally {
    await Promise.all([sql.end(), ...opened.map((db) => db.close())]);
  }
}
