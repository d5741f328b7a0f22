import { connect, type Database, defineTable, type Table } from '@red/core';
import { historise } from '@red/historisation';
import { grant, secureTable } from '@red/security-views';
import postgres from 'postgres';
import { aggregate, lookups, type Method, medians, scan } from '../security/queries.js';
import { installRowPolicy } from '../security/row-policy.js';
import { compareShapes } from '../security/shapes.js';
import { type BenchContext, type Comparison, seconds } from '../suite.js';

/** At most twice the time of a query that is filtered by hand. */
const target = 0.5;
const regions = ['North', 'South', 'East', 'West'];
const idOf = (index: number): string => `C${String(Math.imul(index, 2_654_435_761) >>> 0).padStart(10, '0')}`;

function customers(name: string): Table {
  return defineTable({
    name,
    key: ['id'],
    columns: {
      id: 'text',
      region: 'text',
      segment: 'integer',
      city: 'text',
      balance: { type: 'numeric', sensitive: true },
      email: { type: 'text', personal: true },
    },
    rowsBy: ['region'],
  });
}

/** On the second day one row in a hundred has changed. */
function* delivery(rows: number, day: number): Generator<Record<string, unknown>> {
  for (let index = 0; index < rows; index++) {
    yield {
      id: idOf(index),
      region: regions[index % 4],
      segment: index % 7,
      city: `City ${index % 1000}`,
      balance: `${(index % 9973) + (index % 101 === 0 ? day : 0)}.50`,
      email: `person${index}@example.org`,
    };
  }
}

/** What the index on the natural key costs. It leaves `customer` loaded and secured. */
async function compareLoads(db: Database, rows: number): Promise<Comparison[]> {
  const [secured, plain] = [customers('customer'), customers('plain')];
  const load = (table: Table, day: number): Promise<number> =>
    seconds(() => historise(db, table, delivery(rows, day), { businessDate: `2026-03-0${day}` }));
  await secureTable(db, secured);
  const comparisons: Comparison[] = [];
  for (const [day, work] of [
    [1, 'First load of a secured table'],
    [2, 'Daily load of a secured table'],
  ] as const) {
    const alternativeSeconds = await load(plain, day);
    const redSeconds = await load(secured, day);
    comparisons.push({
      work,
      alternative: 'The same, not secured',
      redSeconds,
      alternativeSeconds,
      note: 'One round',
    });
  }
  const securing = await seconds(() => secureTable(db, plain));
  return comparisons.map((each, index) =>
    index === 0
      ? { ...each, note: `One round. Securing it afterwards takes ${securing.toFixed(2)} s` }
      : each,
  );
}

export default async function securitySuite({ url, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const role = `red_bench_reader_${process.pid}`;
  const admin = postgres(url, { max: 1, onnotice: () => {} });
  await admin.unsafe(`create role ${role} login password 'bench'`);
  const reader = postgres(Object.assign(new URL(url), { username: role, password: 'bench' }).href, {
    max: 1,
  });
  const db = await connect(url);
  try {
    const loads = await compareLoads(db, rows);
    const table = 'customer';
    await grant(db, { role, table, rows: { region: ['North'] }, reveal: ['balance'] });
    await installRowPolicy(admin, role);
    await admin`vacuum analyze`;

    const secured: Method = { client: reader, schema: 'psv', north: 'true' };
    const byHand: Method = { client: admin, schema: 'psb', north: "region = 'North'" };
    const policy: Method = { client: reader, schema: 'rls', north: 'true' };
    const onFirstDay = "bdate_from <= '2026-03-01' and bdate_to > '2026-03-01'";
    const ids = Array.from({ length: 200 }, (_, index) => idOf((index * 4999) % rows));
    const byKey = lookups(ids);
    const comparisons: Comparison[] = [];
    for (const query of [
      aggregate('Aggregate over today', 'customer'),
      aggregate('Aggregate over a given date', 'customer_ta', onFirstDay),
      scan,
      byKey,
    ]) {
      const times = await medians(query, [secured, byHand, policy], 3 * rounds);
      const [redSeconds = 0, hand = 0, policed = 0] = times.map(
        (time) => time / (query === byKey ? ids.length : 1),
      );
      const { work } = query;
      const judged = query === byKey ? { note: 'By psv.lookup, which should take under 2 ms' } : { target };
      comparisons.push(
        { work, redSeconds, alternative: 'Filtered by hand on PSB', alternativeSeconds: hand, ...judged },
        { work, redSeconds, alternative: 'Row-level security', alternativeSeconds: policed },
      );
    }

    await grant(db, { role, table, rows: { region: ['South'] } });
    const mixed = aggregate('Aggregate, two grants of which one reveals the column', 'customer');
    const masked = `(select region, segment, case when region = 'North' then balance end as balance from psb.customer)`;
    await admin.unsafe(`create schema by_hand; create view by_hand.customer as ${masked}`);
    const twoRegions: Method = { client: admin, schema: 'by_hand', north: "region in ('North', 'South')" };
    const [redSeconds = 0, alternativeSeconds = 0] = await medians(mixed, [secured, twoRegions], 3 * rounds);
    const alternative = 'Filtered and masked by hand on PSB';
    return [
      ...comparisons,
      { work: mixed.work, alternative, redSeconds, alternativeSeconds, target },
      ...(await compareShapes(db, { role, secured, byHand }, Math.ceil(rows / 4), rounds)),
      ...loads,
    ];
  } finally {
    await Promise.all([db.close(), reader.end()]);
    await admin.unsafe(`drop owned by ${role}; drop role ${role}`);
    await admin.end();
  }
}
