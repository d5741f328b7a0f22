import { deepStrictEqual } from 'node:assert';
import { connect, type SqlDatabase, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { erase, exportSubject } from '@red/gdpr';
import { claimsPerUser, createExpenses } from '../erasure/expenses.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

type Times = Record<'exported' | 'erased', number>;

/** Exports and erases users who have acted, and gives the times. */
async function timeUsers(db: SqlDatabase, schema: string, ids: readonly number[]): Promise<Times> {
  const [users, keys] = [`${schema}.users`, ids.map((id) => ({ id }))];
  const exported = await seconds(async () => {
    const { tracked } = await exportSubject(db, users, { id: ids[0] });
    deepStrictEqual(tracked[`${schema}.attachment`]?.rows.length, claimsPerUser);
  });
  const erased = await seconds(() => erase(db, users, keys));
  const left = await db.query(sql`
    select from ${raw(schema)}.claim where user_id = any(${ids}::integer[]) or update_by = any(${ids}::text[])`);
  deepStrictEqual(left.length, 0);
  return { exported, erased };
}

/** The same person in small and in large tables. The sizes take turns, so that neither pays alone for a busy moment. */
export default async function usersSuite({ url, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const sizes = [100, 10, 1].map((part) => Math.ceil(rows / part / claimsPerUser) * claimsPerUser);
  const dbs = await Promise.all(sizes.map((claims) => connect(url, { prefix: `u${claims}` })));
  try {
    for (const [index, db] of dbs.entries()) await createExpenses(db, `app${index}`, sizes[index] as number);
    await dbs[0]?.query(sql`vacuum analyze`);
    // Distinct, and spread over the whole table.
    const drawn = (n: number, index: number): number =>
      ((n + 1) * 618_041) % ((sizes[index] as number) / claimsPerUser);
    const times = sizes.map((): Times[] => []);
    for (let round = 0; round <= 3 * rounds; round++)
      for (const [index, db] of dbs.entries())
        times[index]?.push(await timeUsers(db, `app${index}`, [drawn(round, index)]));
    // The first round warms the code.
    const typical = (index: number, work: keyof Times): number =>
      median(times[index]?.slice(1).map((each) => each[work]) ?? []);
    const count = (index: number): string => (sizes[index] as number).toLocaleString('en');
    const bySize = (name: string, work: keyof Times, index: number): Comparison => ({
      work: `${name} a user with ${claimsPerUser} of ${count(2)} claims`,
      alternative: `The same at ${count(index)} claims`,
      redSeconds: typical(2, work),
      alternativeSeconds: typical(index, work),
      target: 1 / 1.5,
    });
    const many = Array.from({ length: Math.min(1000, rows / 20) }, (_, index) =>
      drawn(3 * rounds + 1 + index, 2),
    );
    return [
      ...[0, 1].flatMap((index) => [bySize('Export', 'exported', index), bySize('Erase', 'erased', index)]),
      {
        work: `Erase ${many.length.toLocaleString('en')} users in one call`,
        alternative: 'One user',
        redSeconds: (await timeUsers(dbs[2] as SqlDatabase, 'app2', many)).erased,
        alternativeSeconds: typical(2, 'erased'),
      },
    ];
  } finally {
    for (const db of dbs) await db.close();
  }
}
