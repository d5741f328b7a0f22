import { deepStrictEqual } from 'node:assert';
import { csv } from '@red/connectors';
import { connect, type Database, defineTable } from '@red/core';
import { changes, diff, historise, verify } from '@red/historisation';
import postgres from 'postgres';
import { Extracts } from '../load/extracts.js';
import { customerColumns as columns, shapes } from '../load/shapes.js';
import { CustomerFile, customer } from '../small/customers.js';
import { dayOf, inTurns } from '../small/in-turns.js';
import { compareKeyReads } from '../small/one-key.js';
import { compareWholeReads } from '../small/whole-table.js';
import { type BenchContext, type Comparison, seconds } from '../suite.js';

const wide = defineTable({ name: 'wide', key: ['id'], columns: shapes.wide.columns });

/** By hand, the two days are joined in full: without footprints nothing says which keys to look at. */
async function compareDifferences(
  db: Database,
  sql: postgres.Sql,
  rounds: number,
  since: string,
): Promise<Comparison[]> {
  const rowsOn = (day: number): string =>
    `(select ${Object.keys(columns)} from psb.customer_ta where bdate_from <= '${dayOf(day)}' and bdate_to > '${dayOf(day)}')`;
  const found: unknown[][] = [];
  const times = await inTurns(rounds, {
    diff: async () => {
      const differences = await diff(db, customer, { from: { on: dayOf(0) }, to: { on: dayOf(1) } });
      found.push(differences.map(({ key }) => key.id));
    },
    changes: async () => {
      const ids: unknown[] = [];
      for await (const { key } of changes(db, customer, { since })) ids.push(key.id);
      found.push(ids);
    },
    byHand: async () => {
      const pairs = await sql
        .unsafe(
          `select id, a.*, b.* from ${rowsOn(0)} a full join ${rowsOn(1)} b using (id) where a is distinct from b`,
        )
        .values();
      found.push(pairs.map(([id]) => id));
    },
  });
  for (const ids of found) deepStrictEqual(ids.sort(), found[0]);
  const byHand = { alternative: 'A full join of the two days', alternativeSeconds: times.byHand };
  return [
    { work: 'diff of two days, 2% changed', redSeconds: times.diff, ...byHand },
    { work: 'changes of that run', redSeconds: times.changes, ...byHand },
  ];
}

/** Reads of a table that has had two daily loads in shuffled order, on warm connections. */
export default async function reading(context: BenchContext): Promise<Comparison[]> {
  const { url, folder, rows, rounds } = context;
  const db = await connect(url);
  const sql = postgres(url, { max: 1, onnotice: () => {} });
  try {
    const { path, extracts } = new CustomerFile(folder, rows);
    const loadDay = (day: number) => historise(db, customer, csv(path), { businessDate: dayOf(day) });
    let first = '';
    const loading = await seconds(async () => {
      first = (await loadDay(0)).knownAt;
    });
    extracts.nextDay();
    extracts.write(path);
    const { knownAt } = await loadDay(1);
    await sql`vacuum analyze`;
    const verifying = await seconds(async () => deepStrictEqual((await verify(db)).problems, []));

    const wideRows = Math.ceil(rows / 20);
    new Extracts(wideRows, shapes.wide).write(path);
    await historise(db, wide, csv(path), { businessDate: dayOf(0) });
    await sql`vacuum analyze psa.wide`;
    await sql`checkpoint`;

    const reader = { ...context, db, sql };
    return [
      ...(await compareWholeReads(reader, customer, dayOf(1), 'a table of 12 columns')),
      ...(await compareWholeReads(
        reader,
        wide,
        dayOf(1),
        `${wideRows.toLocaleString('en')} rows of 100 columns`,
      )),
      ...(await compareDifferences(db, sql, rounds, first)),
      ...(await compareKeyReads(reader, dayOf(1), knownAt)),
      {
        work: 'verify',
        alternative: 'The first load',
        redSeconds: verifying,
        alternativeSeconds: loading,
        note: 'One round',
      },
    ];
  } finally {
    await Promise.all([db.close(), sql.end()]);
  }
}
