import type { Database, Table } from '@red/core';
import { businessDay, type Calendar } from '../calendar/calendar.js';
import { currentDate, type Expectation } from '../calendar/expectation.js';
import {
  businessDayOf,
  calendarOf,
  type Feed,
  feedsOfGroup,
  sourcesOf,
  type Warehouse,
} from '../definition/warehouse.js';
import { withStore } from '../storage/store-of.js';

/** For each domain, the business days that have a delivery which has not been reversed. */
export async function deliveredDates(
  db: Database,
  table: Table,
  calendar: Calendar,
): Promise<Map<string, Set<string>>> {
  const dates = new Map<string, Set<string>>();
  for (const { domain, moment } of await withStore(db, (store) => store.deliveries(table))) {
    const date = businessDayOf(calendar, table, moment);
    dates.set(domain, (dates.get(domain) ?? new Set<string>()).add(date));
  }
  return dates;
}

/** The dates that are in all of the sets, in ascending order. */
export function commonDates([first, ...others]: readonly ReadonlySet<string>[]): string[] {
  return [...(first ?? [])].filter((date) => others.every((dates) => dates.has(date))).sort();
}

/** The dates for which every member of a group has a delivery, in ascending order. */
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

/** Keeps the dates that, at the instant `at`, have begun for all members of the group. */
export function withoutFuture(
  warehouse: Warehouse,
  group: string,
  dates: readonly string[],
  at: number,
): string[] {
  const days = feedsOfGroup(warehouse, group).map((feed) => businessDay(calendarOfFeed(warehouse, feed), at));
  return dates.filter((date) => days.every((today) => date <= today));
}

/** The latest of a group's complete `dates` that has begun, if that is no earlier than `since`. */
export function latestDateSince(
  warehouse: Warehouse,
  group: string,
  dates: readonly string[],
  since: string,
): string | undefined {
  return withoutFuture(warehouse, group, dates, Date.now()).findLast((date) => date >= since);
}

function calendarOfFeed(warehouse: Warehouse, feed: Feed): Calendar {
  const table = warehouse.tables.find(({ name }) => name === feed.table);
  return calendarOf(warehouse, table);
}

/** The `expect` of the feed's first source that has one. With a calendar, a delivery is expected by default. */
export function expectationOf(warehouse: Warehouse, feed: Feed): Expectation | false | undefined {
  const sources = sourcesOf(warehouse, feed);
  const stated = sources.find(({ expect }) => expect) ?? sources.find(({ expect }) => expect === false);
  return stated?.expect ?? (warehouse.calendar && {});
}

/** The earliest date that a job which falls due at `at` can run for: the current date of the group's slowest member. */
export function earliestNeededDate(warehouse: Warehouse, group: string, at: number): string {
  const dates = feedsOfGroup(warehouse, group).map((feed) =>
    currentDate(calendarOfFeed(warehouse, feed), expectationOf(warehouse, feed) || {}, at),
  );
  return dates.sort()[0] as string;
}
