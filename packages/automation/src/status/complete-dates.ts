import type { Database, Table } from '@red/core';
import { businessDay, type Calendar } from '../calendar/calendar.js';
import { currentDate, type Expectation } from '../calendar/expectation.js';
import { calendarOf, type Feed, isLoadJob, sameFeed, type Warehouse } from '../definition/warehouse.js';
import { withStore } from '../storage/store-of.js';

/** By domain, the business days for which a delivery stands. */
export async function deliveredDates(
  db: Database,
  table: Table,
  calendar: Calendar,
): Promise<Map<string, Set<string>>> {
  const dates = new Map<string, Set<string>>();
  for (const { domain, moment } of await withStore(db, (store) => store.deliveries(table))) {
    const date = table.businessTime === 'date' ? moment : businessDay(calendar, Date.parse(moment));
    dates.set(domain, (dates.get(domain) ?? new Set<string>()).add(date));
  }
  return dates;
}

/** In rising order. */
export function commonDates([first, ...others]: readonly ReadonlySet<string>[]): string[] {
  return [...(first ?? [])].filter((date) => others.every((dates) => dates.has(date))).sort();
}

function feedsOfGroup({ groups }: Warehouse, group: string): readonly Feed[] {
  return groups.find(({ name }) => name === group)?.feeds ?? [];
}

/** The dates for which every member of a group has a delivery, in rising order. */
export async function completeDates(db: Database, warehouse: Warehouse, group: string): Promise<string[]> {
  const sets: Set<string>[] = [];
  for (const table of warehouse.tables) {
    const feeds = feedsOfGroup(warehouse, group).filter((feed) => feed.table === table.name);
    if (feeds.length === 0) continue;
    const dates = await deliveredDates(db, table, calendarOf(warehouse, table));
    for (const { domain } of feeds) sets.push(dates.get(domain) ?? new Set());
  }
  return commonDates(sets);
}

/** Those of the dates that have begun, at an instant, for all members of a group. */
export function withoutFuture(
  warehouse: Warehouse,
  group: string,
  dates: readonly string[],
  at: number,
): string[] {
  const days = feedsOfGroup(warehouse, group).map((feed) => businessDay(calendarOfFeed(warehouse, feed), at));
  return dates.filter((date) => days.every((today) => date <= today));
}

function calendarOfFeed(warehouse: Warehouse, feed: Feed): Calendar {
  return calendarOf(
    warehouse,
    warehouse.tables.find(({ name }) => name === feed.table),
  );
}

/** That of its first source that states one. With a calendar, a feed is expected unless a source says otherwise. */
export function expectationOf(warehouse: Warehouse, feed: Feed): Expectation | false | undefined {
  const sources = warehouse.jobs.filter(isLoadJob).filter((job) => sameFeed(job, feed));
  const stated = sources.find(({ expect }) => expect) ?? sources.find(({ expect }) => expect === false);
  return stated?.expect ?? (warehouse.calendar && {});
}

/** The date that a job which falls due at an instant needs its group for: the one that the slowest member is at. */
export function earliestWanted(warehouse: Warehouse, group: string, at: number): string {
  const dates = feedsOfGroup(warehouse, group).map((feed) =>
    currentDate(calendarOfFeed(warehouse, feed), expectationOf(warehouse, feed) || {}, at),
  );
  return dates.sort()[0] as string;
}
