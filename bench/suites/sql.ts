import { connect, type Database, defineTable } from '@red/core';
import { historise } from '@red/historisation';
import { grant } from '@red/security-views';
import postgres from 'postgres';
import { type Method, medians } from '../security/queries.js';
import { historyQueries } from '../sql/history-queries.js';
import type { BenchContext, Comparison } from '../suite.js';

const regions = ['North', 'South', 'East', 'West'];
const states = ['new', 'open', 'waiting', 'done'];

const ticket = defineTable({
  name: 'ticket',
  key: ['id'],
  columns: {
    id: 'text',
    region: 'text',
    status: 'text',
    owner: 'text',
    priority: 'integer',
    cost: { type: 'numeric', sensitive: true },
  },
  rowsBy: ['region'],
});

/** The first day has every ticket. On each later one, another 2% change their status or their cost. */
function* delivery(rows: number, day: number): Generator<Record<string, unknown>> {
  for (let index = 0; index < rows; index++) {
    if (day > 1 && Math.floor(index / 8) % 50 !== day) continue;
    const [newStatus, newCost] = [day > 1 && index % 8 < 4, day > 1 && index % 8 >= 4];
    yield {
      id: `T${index}`,
      region: regions[index % 4],
      status: states[((index % 7) + Number(newStatus)) % 4],
      owner: `Agent ${index % 1000}`,
      priority: index % 5,
      cost: `${(index % 9973) + Number(newCost)}.50`,
    };
  }
}

/** Loads ten days, and gives the `knownAt` of the fifth. */
async function loadTickets(db: Database, rows: number, role: string): Promise<string> {
  const times: string[] = [];
  for (let day = 1; day <= 10; day++) {
    const businessDate = `2026-03-${String(day).padStart(2, '0')}`;
    const run = await historise(db, ticket, delivery(rows, day), {
      businessDate,
      mode: day > 1 ? 'delta' : 'full',
    });
    times.push(run.knownAt);
  }
  await grant(db, { role, table: ticket, rows: { region: ['North', 'South'] }, reveal: ['cost'] });
  return times[4] as string;
}

export default async function* sqlSuite({ url, rows, rounds }: BenchContext): AsyncGenerator<Comparison> {
  const role = `red_bench_analyst_${process.pid}`;
  const admin = postgres(url, { max: 1, onnotice: () => {} });
  await admin.unsafe(`create role ${role} login password 'bench'`);
  const reader = postgres(Object.assign(new URL(url), { username: role, password: 'bench' }).href, {
    max: 1,
  });
  const db = await connect(url);
  try {
    const knownAt = await loadTickets(db, rows, role);
    await admin`vacuum analyze`;
    for (const [schema, client, target] of [
      ['psb', admin, 1 / 1.5],
      ['psv', reader, 1 / 2],
    ] as const) {
      for (const { work, red, byHand, shortcut } of historyQueries(schema, knownAt)) {
        // A method's `north` carries its whole query here.
        const methods = [red, ...byHand, ...(shortcut ? [shortcut] : [])].map(
          (north): Method => ({ client, schema, north }),
        );
        const run = async ({ north }: Method): Promise<unknown> => [...(await client.unsafe(north).values())];
        const [redSeconds = 0, ...others] = await medians({ work, run }, methods, rounds);
        const alternative =
          byHand.length > 1 ? `The best of ${byHand.length} written by hand` : 'Written by hand';
        const line = { work: `${work}, on ${schema.toUpperCase()}`, redSeconds };
        yield {
          ...line,
          alternative,
          alternativeSeconds: Math.min(...others.slice(0, byHand.length)),
          target,
        };
        if (shortcut)
          yield {
            ...line,
            alternative: 'With one run for the whole row',
            alternativeSeconds: others.at(-1) as number,
          };
      }
    }
  } finally {
    await Promise.all([db.close(), reader.end()]);
    await admin.unsafe(`drop owned by ${role}; drop role ${role}`);
    await admin.end();
  }
}
