import { type Course, withRace } from '../load/race.js';
import type { BenchContext, Comparison } from '../suite.js';

/** Other tables and sizes than the one that the targets are set for. */
export default async function shapes(context: BenchContext): Promise<Comparison[]> {
  const { rows, rounds } = context;
  const courses: readonly (readonly [string, Course])[] = [
    ['3 columns and an integer key', { shape: 'narrow', rows }],
    ['100 columns', { shape: 'wide', rows: Math.ceil(rows / 10) }],
    ['a composite key, quoted and multi-line fields', { shape: 'quoted', rows }],
    ...[100, 10_000, 100_000].map((size) => ['12 columns', { rows: size }] as const),
  ];
  const comparisons: Comparison[] = [];
  for (const [title, course] of courses) {
    await withRace(context, course, async (race) => {
      await race.first();
      await race.days('daily', rounds);
      const size = `${course.rows?.toLocaleString('en')} rows`;
      comparisons.push(
        race.compare(`Daily load, ${size}, ${title}`, 'daily', 'dbt-style'),
        race.compare('Its first load', 'first', 'dbt-style'),
      );
    });
  }
  return comparisons;
}
