import { type Course, withRace } from '../load/race.js';
import type { BenchContext, Comparison } from '../suite.js';

const courses: Readonly<Record<string, Course>> = {
  'from objects': { feed: 'objects' },
  'from JSON Lines': { feed: 'jsonLines' },
  'from Parquet': { feed: 'parquet' },
  'from a table in the same database': { feed: 'table' },
  'with an untracked column that changes on every row': { shape: 'stamped' },
};

/** The daily load from each kind of source, beside a snapshot that is fed from the same. */
export default async function sources(context: BenchContext): Promise<Comparison[]> {
  const comparisons: Comparison[] = [];
  for (const [title, course] of Object.entries(courses)) {
    await withRace(context, course, async (race) => {
      await race.first();
      if (course.feed) {
        // The first load was from CSV, so this one finds no fingerprints of its kind.
        await race.deliver();
        race.day++;
        await race.measure('untimed');
      }
      await race.days('daily', context.rounds);
      comparisons.push(race.compare(`Daily load ${title}`, 'daily', 'dbt-style', 3));
    });
  }
  return comparisons;
}
