import type { Database, Source, Table } from '@red/core';
import { dayInZone, throwIfCancelled } from '@red/core/internal';
import { calendarZoneOf } from '../../schema/calendar-zones.js';
import type { LoadOptions } from './load-options.js';
import { type LoadPlan, planLoad } from './load-plan.js';

/** As `planLoad`, but a load without a date gets the today of the warehouse's calendar, if the table follows one. */
export async function planForToday(
  db: Database,
  table: Table,
  source: Source,
  options: LoadOptions,
): Promise<LoadPlan> {
  const plan = planLoad(table, source, options);
  if (plan.dateWasGiven || options.today !== undefined || table.businessTime !== 'date') return plan;
  throwIfCancelled(options.signal);
  const zone = await calendarZoneOf(db, table.name);
  return zone ? planLoad(table, source, { ...options, today: dayInZone(Date.now(), zone) }) : plan;
}
