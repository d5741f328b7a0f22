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
export default async function* sources(context: BenchContext): AsyncGenerator<Comparison> {
  for (const [title, course] of Object.entries(courses)) {
    yield* await withRace(context, course, async (race) => {
      await race.first();
      await race.days('daily', context.rounds);
      return [
        race.compare(`Daily load ${title}`, 'daily', 'dbt-style', 3),
        race.compare('Its first load', 'first', 'dbt-style'),
      ];
    });
  }
}
