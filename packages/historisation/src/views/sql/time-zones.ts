import { type Fragment, sql } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { zoneOfToday } from '../../model/timeline/business-time.js';

const regional = /^(?:Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific)\//i;

/** Zones with summer time that not every version of Node resolves to a regional name. */
const withSummerTime: Readonly<Record<string, string>> = {
  CET: 'Europe/Brussels',
  EET: 'Europe/Athens',
  MET: 'Europe/Brussels',
  WET: 'Europe/Lisbon',
};

/**
 * The name under which Postgres knows the zone that Node means. Postgres reads a name such as CET as a fixed offset,
 * and may lack old names such as US/Pacific.
 */
function postgresZone(timeZone: string): string {
  if (timeZone === 'UTC' || regional.test(timeZone)) return timeZone;
  return (
    withSummerTime[timeZone.toUpperCase()] ??
    new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone
  );
}

/** The date of the instant `now` in the zone that decides the table's today. */
export function todayAt(now: Fragment, table: StoredTable): Fragment {
  return sql`(${now} at time zone ${postgresZone(zoneOfToday(table))})::date`;
}

/** The instant at which a date begins. Where clocks show midnight twice, Postgres by itself would take the second. */
export function startOfDay(date: Fragment, timeZone: string): Fragment {
  const zone = postgresZone(timeZone);
  const midnight = sql`(${date}::timestamp at time zone ${zone})`;
  const afterDayBefore = sql`((${date} - 1)::timestamp at time zone ${zone} + interval '24 hours')`;
  return sql`case when ${afterDayBefore} at time zone ${zone} = ${date} then ${afterDayBefore} else ${midnight} end`;
}
