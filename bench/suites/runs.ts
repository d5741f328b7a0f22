import { connect, defineTable } from '@red/core';
import { changes, historise, reverse, verify } from '@red/historisation';
import { type BenchContext, type Comparison, median, seconds } from '../suite.js';

const gauge = defineTable({ name: 'gauge', key: ['id'], columns: { id: 'text', level: 'integer' } });
const operations = ['verify', 'changes', 'Purge of an early run'] as const;
type Times = Record<(typeof operations)[number], number>;

/** One key gets a new value on each of `count` days, from full deliveries and deltas in turn. */
async function timesAfter({ url, rounds }: BenchContext, count: number, prefix: string): Promise<Times> {
  const db = await connect(url, { prefix });
  async function typical(work: (round: number) => Promise<unknown>): Promise<number> {
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) times.push(await seconds(() => work(round)));
    return median(times);
  }
  async function checkHistory(): Promise<void> {
    if (!(await verify(db)).ok) throw new Error('The history is damaged.');
  }
  async function readChanges(): Promise<void> {
    let seen = 0;
    for await (const _change of changes(db, gauge)) seen++;
    if (seen !== count) throw new Error(`${count} runs gave ${seen} changes.`);
  }

  try {
    const runs: number[] = [];
    for (let level = 0; level < count; level++) {
      const businessDate = new Date(Date.UTC(2000, 0, 1 + level)).toISOString().slice(0, 10);
      const mode = level % 2 === 0 ? 'full' : 'delta';
      runs.push((await historise(db, gauge, [{ id: 'G1', level }], { businessDate, mode })).id);
    }
    const times = {
      verify: await typical(checkHistory),
      changes: await typical(readChanges),
      'Purge of an early run': await typical((round) => reverse(db, runs[round] as number, { purge: true })),
    };
    await checkHistory();
    return times;
  } finally {
    await db.close();
  }
}

/** Whether work on a key's whole history grows in line with its runs: 500 and 5,000, at the default of a million rows. */
export default async function runs(context: BenchContext): Promise<Comparison[]> {
  const count = Math.max(Math.ceil(context.rows / 2000), context.rounds + 1);
  // Code that has not been compiled yet would flatter the ratio.
  await timesAfter(context, count, 'warm_up');
  const few = await timesAfter(context, count, 'few');
  const many = await timesAfter(context, 10 * count, 'many');
  return operations.map((work) => ({
    work: `${work}, ${(10 * count).toLocaleString('en')} runs on one key`,
    alternative: `${count.toLocaleString('en')} runs`,
    redSeconds: many[work],
    alternativeSeconds: few[work],
    target: 1 / 12,
    note: `${(many[work] / few[work]).toFixed(1)} times as long`,
  }));
}
