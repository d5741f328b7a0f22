import { deepStrictEqual } from 'node:assert';
import { connect, raw, sql } from '@red/core';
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

async function measure({ url, folder, rounds }: BenchContext, keys: number): Promise<Times> {
  const db = await connect(url, { prefix: `k${keys}` });
  try {
    for (const day of [1, 2]) await loadDay(db, folder, keys, day);
    // As autovacuum leaves them, so that there are statistics to check.
    const tables = await db.query(sql`
      select format('%I.%I', schemaname, tablename) as name from pg_tables where starts_with(schemaname, ${`k${keys}_`})`);
    await db.query(raw(`vacuum analyze ${tables.map(({ name }) => name).join(', ')}`));

    let drawn = 0;
    // Distinct, and spread over the whole table.
    const subjects = (count: number): { id: string }[] =>
      Array.from({ length: count }, () => ({ id: `C${(++drawn * 618_041) % keys}` }));
    async function time(count: number, preview: boolean = false): Promise<number> {
      const asked = subjects(count);
      const took = await seconds(() => erase(db, customer, asked, { preview }));
      const ids = asked.map(({ id }) => id);
      const left = await db.query(sql`
        select from ${db.name('psa', 'customer')} where id = any(${ids}::text[])
        union select from ${db.name('psa', 'invoice')} where customer_id = any(${ids}::text[])
        union select from ${db.name('psa', 'visit')} where customer_id = any(${ids}::text[])`);
      deepStrictEqual(left.length, preview ? 1 : 0);
      return took;
    }
    async function typical(count: number, times: number): Promise<number> {
      const all: number[] = [];
      while (all.length < times) all.push(await time(count));
      return median(all);
    }

    // Installs the package's objects, and compiles its code.
    await time(1, true);
    return {
      first: await time(1),
      one: await typical(1, 3 * rounds),
      many: await typical(manySubjects, rounds),
    };
  } finally {
    await db.close();
  }
}

export default async function erasureSuite(context: BenchContext): Promise<Comparison[]> {
  const [few, keys] = [Math.ceil(context.rows / 10), context.rows];
  const small = await measure(context, few);
  const large = await measure(context, keys);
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
