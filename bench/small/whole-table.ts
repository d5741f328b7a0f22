import { deepStrictEqual } from 'node:assert';
import type { Database, Table } from '@red/core';
import { read, readStream } from '@red/historisation';
import type postgres from 'postgres';
import type { Comparison } from '../suite.js';
import { inTurns } from './in-turns.js';

type Row = Record<string, unknown>;

/** postgres.js gives dates and timestamps as `Date`, and RED as text. */
export function comparable({ columns }: Table, row: Row): unknown[] {
  return columns.map(({ name, type }) => {
    const value = row[name];
    return value instanceof Date ? value.toISOString().slice(0, type === 'date' ? 10 : undefined) : value;
  });
}

/** Counts all rows and keeps every 101st, which also shows a difference in order. */
class Sample {
  count = 0;
  readonly rows: Row[] = [];

  add(row: Row): void {
    if (this.count++ % 101 === 0) this.rows.push(row);
  }
}

/** Both get the same rows as objects, in the order of the key. */
export async function compareWholeReads(
  { db, sql, rounds }: { db: Database; sql: postgres.Sql; rounds: number },
  table: Table,
  on: string,
  subject: string,
): Promise<Comparison[]> {
  const select = `
    select ${table.columns.map(({ name }) => name)} from psb.${table.name}_ta
    where bdate_from <= $1 and bdate_to > $1 order by id collate "C"`;
  const samples: Sample[] = [];
  const sampling = (work: (sample: Sample) => Promise<void>) => (): Promise<void> => {
    samples.push(new Sample());
    return work(samples.at(-1) as Sample);
  };

  const times = await inTurns(rounds, {
    read: sampling(async (sample) => {
      for (const row of await read(db, table, { on })) sample.add(row);
    }),
    select: sampling(async (sample) => {
      for (const row of await sql.unsafe(select, [on])) sample.add(row);
    }),
    stream: sampling(async (sample) => {
      for await (const row of readStream(db, table, { on })) sample.add(row);
    }),
    cursor: sampling(async (sample) => {
      for await (const page of sql.unsafe(select, [on]).cursor(5000)) for (const row of page) sample.add(row);
    }),
  });
  const [first, ...others] = samples.map(({ count, rows }) => [
    count,
    rows.map((row) => comparable(table, row)),
  ]);
  for (const other of others) deepStrictEqual(other, first);

  return [
    {
      work: `read: ${subject}`,
      alternative: 'postgres.js',
      redSeconds: times.read,
      alternativeSeconds: times.select,
      target: 1,
    },
    {
      work: `readStream: ${subject}`,
      alternative: 'A cursor of postgres.js',
      redSeconds: times.stream,
      alternativeSeconds: times.cursor,
      target: 1,
      note: 'The cursor holds a connection throughout',
    },
  ];
}
