import { deepStrictEqual, strictEqual } from 'node:assert';
import { connect } from '@red/core';
import { keyDomain } from '@red/surrogate-keys';
import postgres from 'postgres';
import { createUpsertTable, type UpsertBaseline, upsertBaseline } from '../keys/upsert-baseline.js';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

type Resolver = UpsertBaseline;

interface Step {
  readonly work: string;
  readonly alternative: string;
  readonly target?: number;
  run(resolver: Resolver): Promise<number[]>;
}

/** Distinct keys of 14 characters that arrive in no order. */
function scatteredKeys(from: number, count: number): string[] {
  const scatter = (index: number): number => Math.imul(from + index, 2_654_435_761) >>> 0;
  return Array.from({ length: count }, (_, index) => `SKU-${String(scatter(index)).padStart(10, '0')}`);
}

/** Each step works on what the steps before it left. */
function stepsFor(rows: number): Step[] {
  const keys = scatteredKeys(0, rows);
  const further = scatteredKeys(rows, Math.ceil(rows / 10));
  const calls = Math.min(rows, 10_000);
  const count = (items: number): string => items.toLocaleString('en');
  const bulk = (work: string, batch: string[], target?: number): Step => ({
    work: `Resolve ${count(batch.length)} ${work}`,
    alternative: 'Batched INSERT … ON CONFLICT plus SELECT',
    target,
    run: (resolver) => resolver.resolveMany(batch),
  });
  const singly = (work: string, batch: string[], method: 'upsert' | 'resolve'): Step => ({
    work: `${count(calls)} concurrent single calls, ${work}`,
    alternative: method === 'upsert' ? 'An upsert each, pipelined' : 'A find-or-insert query each, pipelined',
    target: 10,
    run: (resolver) => Promise.all(batch.map((key) => resolver[method](key))),
  });
  return [
    bulk('new keys in a new domain', keys, 2),
    bulk('known keys from a cold start', keys, 2),
    singly('known keys, cold cache', keys.slice(0, calls), 'upsert'),
    singly('new keys', scatteredKeys(2 * rows, calls), 'upsert'),
    singly('known keys, cold cache', keys.slice(-calls), 'resolve'),
    singly('new keys', scatteredKeys(3 * rows, calls), 'resolve'),
    bulk('more new keys in that domain', further),
  ];
}

/** Every step gets new connections and an empty cache. */
const methods = {
  red: async (url: string, name: string): Promise<[Resolver, () => Promise<void>]> => {
    const db = await connect(url);
    const keys = await keyDomain(db, { name });
    return [{ ...keys, upsert: keys.resolve }, () => db.close()];
  },
  baseline: async (url: string, name: string): Promise<[Resolver, () => Promise<void>]> => {
    const sql = postgres(url, { onnotice: () => {} });
    await createUpsertTable(sql, name);
    return [upsertBaseline(sql, name), () => sql.end()];
  },
};

/** Upserts burn numbers, so the methods agree on which keys share a UID, not on its value. */
function pattern(uids: readonly number[]): number[] {
  const firstSeen = new Map<number, number>();
  return uids.map((uid, index) => {
    strictEqual(uid >= 1, true);
    if (!firstSeen.has(uid)) firstSeen.set(uid, index);
    return firstSeen.get(uid) as number;
  });
}

export default async function keysSuite({ url, rows, rounds }: BenchContext): Promise<Comparison[]> {
  const steps = stepsFor(rows).map((step) => ({ ...step, red: [] as number[], baseline: [] as number[] }));
  for (let round = 0; round < rounds; round++) {
    const answers = { red: [] as number[][], baseline: [] as number[][] };
    for (const step of steps) {
      for (const method of ['red', 'baseline'] as const) {
        const [resolver, close] = await methods[method](url, `keys_${round}`);
        step[method].push(await seconds(async () => answers[method].push(await step.run(resolver))));
        await close();
      }
    }
    deepStrictEqual(pattern(answers.red.flat()), pattern(answers.baseline.flat()));
  }
  return steps.map(({ work, alternative, target, red, baseline }) => ({
    work,
    alternative,
    target,
    redSeconds: median(red),
    alternativeSeconds: median(baseline),
  }));
}
