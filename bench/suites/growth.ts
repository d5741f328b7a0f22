import { withRace } from '../load/race.js';
import { type BenchContext, type Comparison, median } from '../suite.js';

function tenVersions(context: BenchContext): Promise<Comparison> {
  return withRace(context, { against: [] }, async (race) => {
    await race.first();
    await race.days('one', context.rounds);
    for (let version = 1; version < 10; version++) {
      race.extracts.changeEveryRow();
      await race.next('untimed');
    }
    // The day after every row changed also compacts the fingerprints.
    await race.days('untimed', 1);
    await race.days('ten', context.rounds);
    return race.compare('Daily load with 10 versions a key', 'ten', 'with one', 1 / 1.3, 'one');
  });
}

function hundredDays(context: BenchContext): Promise<Comparison> {
  const rows = Math.ceil(context.rows / 10);
  return withRace(context, { rows, against: [] }, async (race) => {
    const bytes = async (): Promise<number> =>
      Number((await race.sql`select pg_database_size(current_database()) as size`)[0]?.size);
    const growth: number[] = [];
    await race.first();
    for (let day = 0; day < 100; day++) {
      const before = await bytes();
      await race.days(day < 10 ? 'early' : day < 90 ? 'between' : 'late', 1);
      growth.push(((await bytes()) - before) / 1024);
    }
    const [early, late] = [growth.slice(0, 10), growth.slice(90)].map((days) => Math.round(median(days)));
    return {
      ...race.compare(
        `Days 91 to 100, ${rows.toLocaleString('en')} keys`,
        'late',
        'days 1 to 10',
        undefined,
        'early',
      ),
      note: `the disk grows by ${late} kB a day, and did by ${early} kB`,
    };
  });
}

/** Whether a load's time follows its changes, and not the size of the history. */
export default async function growth(context: BenchContext): Promise<Comparison[]> {
  return [await tenVersions(context), await hundredDays(context)];
}
