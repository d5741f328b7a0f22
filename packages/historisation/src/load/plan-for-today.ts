import type { Database, Source, Table } from '@red/core';
import { dayInZone, throwIfCancelled } from '@red/core/internal';
import { calendarZoneOf } from '../schema/calendar-zones.js';
import { optionsOfRelease } from './held/release.js';
import type { LoadOptions } from './plan/load-options.js';
import { type LoadPlan, planLoad } from './plan/load-plan.js';

/**
 * As `planLoad`, but a load without a date gets the today of the warehouse's calendar, if the table follows one. A
 * release gets the options of its held run.
 */
export async function planForToday(
  db: Database,
  table: Table,
  source: Source,
  { release, allowChanges, ...options }: LoadOptions,
): Promise<LoadPlan> {
  if (release !== undefined || allowChanges !== undefined) {
    const repeated = await optionsOfRelease(db, table, source, { ...options, release, allowChanges });
    return { ...(await planForToday(db, table, source, repeated.options)), releases: repeated.releases };
  }
  const plan = planLoad(table, source, options);
  if (plan.dateWasGiven || options.today !== undefined || table.businessTime !== 'date') return plan;
  throwIfCancelled(options.signal);
  const zone = await calendarZoneOf(db, table.name);
  return zone ? planLoad(table, source, { ...options, today: dayInZone(Date.now(), zone) }) : plan;
}
