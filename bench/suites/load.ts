import { join } from 'node:path';
import { dateOf, type Race, withRace } from '../load/race.js';
import type { BenchContext, Comparison } from '../suite.js';

/** Loads a day, and before it a late one with changes of its own; then reverses both. */
async function dayWithRepairs(race: Race, lateFile: string): Promise<void> {
  const dayBefore = await race.checksum();
  race.extracts.nextDay();
  const run = await race.next('daily');
  const today = await race.checksum();

  const late = race.extracts.copy();
  late.nextDay();
  await race.deliver(late, lateFile);
  const lateRun = await race.measure('late', { date: dateOf(race.day - 1), file: lateFile });
  if ((await race.checksum()) !== today) throw new Error('A late delivery changed the current rows.');

  await race.measure('untimed', { reverse: lateRun.id });
  await race.measure('reversal', { reverse: run.id });
  if ((await race.checksum()) !== dayBefore) throw new Error('A reversal did not restore the day before.');
  await race.measure('untimed');
}

/** From a CSV file to committed history. */
export default function load(context: BenchContext): Promise<Comparison[]> {
  return withRace(context, { against: ['hand-tuned SQL', 'dbt-style', 'DuckDB'] }, async (race) => {
    for (let round = 0; round < context.rounds; round++) await race.first();
    for (let round = 0; round < context.rounds; round++)
      await dayWithRepairs(race, join(context.folder, 'late'));
    await race.sql`truncate psa.subject_fp`;
    await race.days('cold', 1);
    race.extracts.changeEveryRow();
    await race.next('all');
    return [
      race.compare('Daily full CSV, 2% changed', 'daily', 'hand-tuned SQL', 3),
      race.compare('Daily full CSV, 2% changed', 'daily', 'dbt-style'),
      race.compare('Daily full CSV, 2% changed', 'daily', 'DuckDB'),
      race.compare('The same without fingerprints', 'cold', 'dbt-style'),
      race.compare('First load', 'first', 'dbt-style', 1),
      race.compare('First load', 'first', 'hand-tuned SQL'),
      race.compare('First load', 'first', 'DuckDB'),
      race.compare('Every row changed', 'all', 'hand-tuned SQL', 1),
      race.compare('Every row changed', 'all', 'dbt-style'),
      race.compare('Every row changed', 'all', 'DuckDB'),
      race.compare('A late delivery', 'late', 'the daily load', 0.5, 'daily'),
      race.compare('Reversing a daily load', 'reversal', 'the daily load', 0.5, 'daily'),
    ];
  });
}
