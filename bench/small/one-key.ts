import { deepStrictEqual } from 'node:assert';
import type { Database } from '@red/core';
import { read, versions } from '@red/historisation';
import { grant, readAs } from '@red/security-views';
import type postgres from 'postgres';
import { customerColumns as columns } from '../load/shapes.js';
import type { BenchContext, Comparison } from '../suite.js';
import { customer, idOf } from './customers.js';
import { inTurns } from './in-turns.js';
import { comparable } from './whole-table.js';

const lookupsPerRound = 1000;

/** Against a bitemporal table with an index on the natural key. The keys are scattered, and none is asked for twice. */
export async function compareKeyReads(
  { db, sql, rows, rounds }: { db: Database; sql: postgres.Sql } & BenchContext,
  on: string,
  knownAt: string,
): Promise<Comparison[]> {
  await sql.unsafe('create table bitemporal as table psb.customer_dr; create index on bitemporal (id)');
  await sql`vacuum analyze bitemporal`;
  const select = `
    select ${Object.keys(columns)} from bitemporal
    where id = $1 and bdate_from <= $2 and bdate_to > $2 and tdate_from <= $3 and tdate_to > $3`;
  const keyOf = (turn: number): { id: string } => ({ id: idOf((turn * 7919) % rows) });
  const byHand = (prepare: boolean) => (turn: number) =>
    sql.unsafe(select, [keyOf(turn).id, on, knownAt], { prepare });

  const plain = {
    read: (turn: number) => read(db, customer, { on, knownAt, where: keyOf(turn) }),
    prepared: byHand(true),
    unprepared: byHand(false),
  };
  const times = await inTurns(lookupsPerRound * rounds, plain);

  const role = `red_bench_reader_${process.pid}`;
  await sql.unsafe(`create role ${role}`);
  try {
    await grant(db, { role, table: customer });
    const others = {
      readAs: (turn: number) => readAs(db, role, customer, { on, knownAt, where: keyOf(turn) }),
      versions: async (turn: number) =>
        (await versions(db, customer, keyOf(turn), { knownAt }))
          .filter(({ from, to }) => from <= on && on < to)
          .map(({ row }) => row),
    };
    const otherTimes = await inTurns(lookupsPerRound * rounds, { ...others, prepared: plain.prepared });
    for (let turn = 0; turn < 200; turn++) {
      const answers = await Promise.all(Object.values({ ...plain, ...others }).map((method) => method(turn)));
      const [first, ...rest] = answers.map((found) =>
        Array.from(found as Iterable<Record<string, unknown>>, (row) => comparable(customer, row)),
      );
      for (const answer of rest) deepStrictEqual(answer, first);
    }

    const work = 'One key at a date and a knownAt';
    const prepared = { alternative: 'An indexed query, prepared', alternativeSeconds: times.prepared };
    const unprepared = { alternative: 'The same, not prepared', alternativeSeconds: times.unprepared };
    const besideOthers = { ...prepared, alternativeSeconds: otherTimes.prepared };
    return [
      { work, redSeconds: times.read, ...prepared, target: 1 / 1.5 },
      { work, redSeconds: times.read, ...unprepared },
      { work: 'The same through readAs', redSeconds: otherTimes.readAs, ...besideOthers, target: 1 / 4 },
      { work: 'The versions of one key', redSeconds: otherTimes.versions, ...besideOthers, target: 1 / 4 },
    ];
  } finally {
    await sql.unsafe(`drop owned by ${role}; drop role ${role}`);
  }
}
