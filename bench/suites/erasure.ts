import { deepStrictEqual } from 'node:assert';
import { connect, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { erase } from '@red/gdpr';
import { customer, loadDay } from '../erasure/shop.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

interface Times {
  /** The warehouse's first erasure, which also empties the fingerprints. */
  readonly first: number;
  readonly one: number;
  readonly many: number;
}

const manySubjects = 1000;

/** Loads a warehouse, and gives the function that times an erasure of so many further subjects in it. */
async function prepare(
  db: SqlDatabase,
  folder: string,
  keys: number,
): Promise<(count: number, preview?: boolean) => Promise<number>> {
  for (const day of [1, 2]) await loadDay(db, folder, keys, day);
  // As autovacuum leaves them, so that there are statistics to check.
  const tables = await db.query(sql`
    select format('%I.%I', schemaname, tablename) as name from pg_tables where starts_with(schemaname, ${`k${keys}_`})`);
  await db.query(raw(`vacuum analyze ${tables.map(({ name }) => name).join(', ')}`));

  let drawn = 0;
  return async (count, preview = false) => {
    // Distinct, and spread over the whole table.
    const ids = Array.from({ length: count }, () => `C${(++drawn * 618_041) % keys}`);
    const took = await seconds(() =>
      erase(
        db,
        customer,
        ids.map((id) => ({ id })),
        { preview },
      ),
    );
    const left = await db.query(sql`
      select from ${db.name('psa', 'customer')} where id = any(${ids}::text[])
      union select from ${db.name('psa', 'invoice')} where customer_id = any(${ids}::text[])
      union select from ${db.name('psa', 'visit')} where customer_id = any(${ids}::text[])`);
    deepStrictEqual(left.length, preview ? 1 : 0);
    return took;
  };
}

/** The sizes take turns, so that neither pays alone for cold code or a busy moment. */
async function measure({ url, folder, rounds }: BenchContext, sizes: readonly number[]): Promise<Times[]> {
  const dbs = await Promise.all(sizes.map((keys) => connect(url, { prefix: `k${keys}` })));
  try {
    const timers: Awaited<ReturnType<typeof prepare>>[] = [];
    for (const [index, db] of dbs.entries()) timers.push(await prepare(db, folder, sizes[index] as number));
    async function typical(count: number, times: number, preview: boolean = false): Promise<number[]> {
      const all = timers.map((): number[] => []);
      for (let round = 0; round < times; round++)
        for (const [index, time] of timers.entries()) all[index]?.push(await time(count, preview));
      return all.map(median);
    }
    // Previews install the package's objects, and warm its code.
    await typical(1, 5, true);
    const [first, one, many] = [
      await typical(1, 1),
      await typical(1, 3 * rounds),
      await typical(manySubjects, rounds),
    ];
    return sizes.map((_, index) => ({ first: first[index], one: one[index], many: many[index] }) as Times);
  } finally {
    for (const db of dbs) await db.close();
  }
}

export default async function erasureSuite(context: BenchContext): Promise<Comparison[]> {
  const [few, keys] = [Math.ceil(context.rows / 10), context.rows];
  const [small, large] = (await measure(context, [few, keys])) as [Times, Times];
  const count = (number: number): string => number.toLocaleString('en');
  const bySize = (work: string, time: keyof Times): Comparison => ({
    work: `${work} from three linked tables of ${count(keys)} keys`,
    alternative: `The same at ${count(few)} keys`,
    redSeconds: large[time],
    alternativeSeconds: small[time],
    target: 1 / 1.5,
  });
  const byCount = (size: number, { one, many }: Times): Comparison => ({
    work: `Erase ${count(manySubjects)} subjects in one call, of ${count(size)}`,
    alternative: 'One subject',
    redSeconds: many,
    alternativeSeconds: one,
    target: 1 / 20,
  });
  return [
    bySize('Erase one subject', 'one'),
    bySize('The first erasure', 'first'),
    byCount(keys, large),
    byCount(few, small),
  ];
}
