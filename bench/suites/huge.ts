import { deepStrictEqual } from 'node:assert';
import { Race } from '../load/race.js';
import type { BenchContext, Comparison } from '../suite.js';

/** Thirty times as many keys, once. It runs only when it is named, and needs about 30 GB of disk. */
export default async function* huge(context: BenchContext): AsyncGenerator<Comparison> {
  const rows = 30 * context.rows;
  const race = new Race(context, { rows, against: [] });
  function checked(work: string, label: string, counts: object, expected: object): Comparison {
    deepStrictEqual(counts, { ...counts, ...expected });
    const { seconds, megabytes } = race.red(label);
    return {
      work: `${work} of ${rows.toLocaleString('en')} keys`,
      redSeconds: seconds,
      note: `${megabytes} MB`,
    };
  }

  try {
    const first = await race.first();
    yield checked('First load', 'first', first.counts, { added: rows, changed: 0, deleted: 0 });
    const expected = race.extracts.nextDay();
    const daily = await race.next('daily');
    await race.checkSize();
    yield checked('Daily load', 'daily', daily.counts, expected);
  } finally {
    await race.sql.end();
  }
}
