import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Layout } from '../load/layout.js';
import { withRace } from '../load/race.js';
import { customerColumns } from '../load/shapes.js';
import type { BenchContext, Comparison } from '../suite.js';

const plain: Layout = { columns: customerColumns, key: ['id'], reference: 'postcode' };
const checked: Layout = {
  ...plain,
  checks: {
    one_email: { unique: 'email' },
    known_postcode: { references: 'postcode' },
    balance: { sum: 'balance', min: 0, maxChange: 0.1 },
  },
};

/** The same files go into two tables, of which one has three assertions. */
export default function checks(context: BenchContext): Promise<Comparison[]> {
  return withRace(context, { against: [] }, async (race) => {
    const file = join(context.folder, 'postcodes');
    writeFileSync(file, `id\n${Array.from({ length: 90_000 }, (_, index) => 10_000 + index).join('\n')}\n`);
    await race.measure('untimed', {
      table: 'customer',
      layout: { columns: { id: 'text' }, key: ['id'] },
      file,
    });

    const tables = Object.entries({ plain, checked });
    for (race.day = 1; race.day <= 1 + context.rounds; race.day++) {
      await race.deliver();
      const counts = new Set<string>();
      for (const [table, layout] of tables.reverse()) {
        const run = await race.measure(`${race.day === 1 ? 'first' : 'daily'} ${table}`, { table, layout });
        counts.add(JSON.stringify(run.counts));
      }
      if (counts.size > 1) throw new Error(`The two tables disagree: ${[...counts].join(' and ')}.`);
      race.extracts.nextDay();
    }
    return [
      race.compare('Daily load with three assertions', 'daily checked', 'without', 1 / 1.3, 'daily plain'),
      race.compare('First load with them', 'first checked', 'without', undefined, 'first plain'),
    ];
  });
}
