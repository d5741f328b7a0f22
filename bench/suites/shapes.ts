import { type Course, type Race, withRace } from '../load/race.js';
import type { BenchContext, Comparison } from '../suite.js';

interface Trial extends Course {
  readonly title: string;
  readonly rows: number;
  readonly targets?: { readonly first?: number; readonly daily?: number };
  readonly afterwards?: (race: Race) => Promise<Comparison[]>;
}

async function largeChanges(race: Race): Promise<Comparison[]> {
  await race.next('delta', race.extracts.changeOneIn(5));
  race.extracts.changeEveryRow();
  await race.next('all');
  return [
    race.compare('A delta that changes a fifth of its rows', 'delta', 'dbt-style'),
    race.compare('Every row of it changed', 'all', 'dbt-style'),
  ];
}

/** Other tables and sizes than the twelve columns and the million rows of the `load` suite. */
export default async function* shapes(context: BenchContext): AsyncGenerator<Comparison> {
  const { rows, rounds } = context;
  const trials: readonly Trial[] = [
    { title: '3 columns and an integer key', shape: 'narrow', rows, targets: { first: 0.8 } },
    {
      title: 'a composite key, quoted and multi-line fields',
      shape: 'quoted',
      rows,
      targets: { first: 0.8 },
    },
    { title: '100 columns', shape: 'wide', rows: Math.ceil(rows / 10) },
    {
      title: 'semicolons, decimal commas, DD.MM.YYYY, CRLF',
      shape: 'european',
      rows,
      afterwards: largeChanges,
    },
    { title: 'a reference, which only RED resolves', shape: 'orders', rows },
    { title: 'a uuid key, doubles and JSON', shape: 'devices', rows },
    { title: '12 columns, every field quoted', shape: 'allQuoted', rows },
    { title: '12 columns', rows: Math.ceil(rows / 10) },
    { title: '12 columns', rows: 10_000, targets: { daily: 1 } },
    { title: '12 columns', rows: 100 },
  ];
  for (const { title, targets, afterwards, ...course } of trials) {
    yield* await withRace(context, course, async (race) => {
      for (let round = 0; round < (targets ? rounds : 1); round++) await race.first();
      await race.days('daily', rounds);
      const work = `Daily load, ${course.rows.toLocaleString('en')} rows, ${title}`;
      return [
        race.compare(work, 'daily', 'dbt-style', targets?.daily),
        race.compare('Its first load', 'first', 'dbt-style', targets?.first),
        ...((await afterwards?.(race)) ?? []),
      ];
    });
  }
}
