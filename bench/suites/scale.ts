import { type Race, withRace } from '../load/race.js';
import type { BenchContext, Comparison } from '../suite.js';

/** Ten times as many keys. */
export default async function scale(context: BenchContext): Promise<Comparison[]> {
  const run = (rows: number): Promise<Race> =>
    withRace(context, { rows, against: [] }, async (race) => {
      await race.first();
      await race.days('daily', Math.min(2, context.rounds));
      await race.checkSize();
      return race;
    });
  const [small, large] = [await run(context.rows), await run(10 * context.rows)];
  return ['first', 'daily'].map((label) => ({
    work: `${label === 'first' ? 'First' : 'Daily'} load of ${(10 * context.rows).toLocaleString('en')} keys`,
    alternative: 'a tenth of them',
    redSeconds: large.red(label).seconds,
    alternativeSeconds: small.red(label).seconds,
    target: label === 'first' ? 1 / 13 : 1 / 12,
    note: `${large.red(label).megabytes} MB, of 1,000 allowed`,
  }));
}
