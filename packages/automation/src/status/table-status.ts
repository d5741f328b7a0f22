import { type Database, type Table, transact } from '@red/core';
import type { HeldSummary } from '@red/historisation';
import { countMissingReferences } from '@red/historisation/internal';
import { findRuns, type RunInfo } from '@red/registry';
import { runLogWithin } from '@red/registry/internal';
import { businessDay, type Calendar } from '../calendar/calendar.js';
import {
  businessDayOf,
  calendarOf,
  type Feed,
  feedsOf,
  sourcesOf,
  type Warehouse,
} from '../definition/warehouse.js';
import type { JobState } from '../jobs/job-state.js';
import { withStore } from '../storage/store-of.js';
import { deliveredDates, expectationOf } from './complete-dates.js';
import { type FeedStatus, feedStatus } from './feed-status.js';
import { findProblem, recentLoads } from './find-problem.js';
import { findUnloadedFiles } from './unloaded-files.js';
import { arrivalDays } from './usual-rhythm.js';

/** The status of one table in one domain. */
export interface TableStatus extends Feed, FeedStatus {
  /** The id of its last load, whether or not that succeeded. */
  readonly lastRun?: number | undefined;
  /** The warnings in the logs of its loads for `lastDate`, and of its last load. */
  readonly warnings: number;
  /** The records that those loads rejected. */
  readonly rejected: number;
  /** Its deliveries that wait for a decision, as `heldDeliveries` lists them. */
  readonly heldDeliveries: number;
  /** The versions that refer to a parent which does not exist, as `missingReferences` lists them. */
  readonly missingReferences: number;
  /** The files of its sources that wait for their job, or are set aside. */
  readonly unloadedFiles: number;
}

/** What `status` has read once for all tables. */
export interface StatusContext {
  readonly db: Database;
  readonly warehouse: Warehouse | undefined;
  readonly stored: readonly Table[];
  readonly mirrored: readonly string[];
  readonly held: readonly HeldSummary[];
  readonly states: ReadonlyMap<string, JobState>;
  readonly at: Date;
  /** By the database's clock. */
  readonly now: number;
}

export interface JudgedFeed {
  readonly status: TableStatus;
  readonly dates: ReadonlySet<string>;
  readonly ok: boolean;
}

/** A worker takes a moment to get to a file or a mart, and that must not raise an alarm. */
export const maxWait = 60_000;

/** The status of each of a table's domains. */
export async function judgeTable(context: StatusContext, table: Table): Promise<JudgedFeed[]> {
  const { db, warehouse, stored, mirrored, held, states, at, now } = context;
  const calendar = calendarOf(warehouse, table);
  const storedTable = stored.find(({ name }) => name === table.name);
  const delivered = storedTable ? await deliveredDates(db, table, calendar) : undefined;
  const missing = storedTable?.references.length ? await countMissingReferences(db, storedTable) : undefined;
  const since = new Date(Number(at) - arrivalDays * 86_400_000).toISOString();
  const arrivals = storedTable ? await withStore(db, (store) => store.arrivals(table, since)) : [];
  const judged: JudgedFeed[] = [];
  for (const feed of feedsOf(table)) {
    const dates = delivered?.get(feed.domain) ?? new Set<string>();
    const loads = await recentLoads(db, feed);
    const done = loads.filter((load) => load.status === 'done');
    const sources = warehouse ? sourcesOf(warehouse, feed) : [];
    const files = warehouse && (await findUnloadedFiles(db, warehouse, sources, states, now));
    const waitingSince = files?.waitingSince ?? [];
    // A mirror loads only when its source changes, and has a state of its own. An application's table needs no load.
    const needsNone =
      dates.size > 0 ? mirrored.includes(table.name) : sources.length === 0 && (await isEdited(db, table));
    const stated = warehouse && expectationOf(warehouse, feed);
    const facts = {
      dates,
      expect: needsNone && (stated === undefined || dates.size === 0) ? (false as const) : stated,
      trouble: await findProblem(db, loads, sources, states),
      lastArrival: lastArrival(calendar, done, at),
      arrivals: arrivals.filter(({ domain }) => domain === feed.domain).map(({ at }) => Date.parse(at)),
      waitingFiles: waitingSince.length,
    };
    const found = feedStatus(calendar, facts, at);
    const latest = done.filter(
      ({ businessDate = '' }, index) =>
        index === 0 || (businessDate && businessDayOf(calendar, table, businessDate) === found.lastDate),
    );
    const status = {
      ...{ ...feed, ...found, lastRun: loads[0]?.id },
      warnings: await countWarnings(db, latest),
      rejected: latest.reduce((sum, { counts }) => sum + (counts[table.name]?.rejected ?? 0), 0),
      heldDeliveries: held.filter((each) => each.table === feed.table && each.domain === feed.domain).length,
      missingReferences: missing?.get(feed.domain) ?? 0,
      unloadedFiles: files?.count ?? 0,
    };
    const haveJustArrived =
      found.state === 'files waiting' && waitingSince.every((since) => Number(at) - since <= maxWait);
    judged.push({ status, dates, ok: found.state === 'up to date' || haveJustArrived });
  }
  return judged;
}

async function isEdited(db: Database, { name }: Table): Promise<boolean> {
  return (await findRuns(db, { kind: 'edit', table: name, limit: 1 })).length > 0;
}

/** The day on which the latest date was loaded. Loads that all came on one day are a backfill, and show no usual delay. */
function lastArrival(calendar: Calendar, done: readonly RunInfo[], at: Date): string | undefined {
  const before = done.filter(({ startedAt }) => Date.parse(startedAt) <= Number(at));
  const dayOf = (load: RunInfo | undefined): string | undefined =>
    load && businessDay(calendar, Date.parse(load.startedAt));
  if (dayOf(before[0]) === dayOf(before.at(-1))) return undefined;
  return dayOf(
    before.reduce((latest, load) =>
      String(load.businessDate) > String(latest.businessDate) ? load : latest,
    ),
  );
}

async function countWarnings(db: Database, loads: readonly RunInfo[]): Promise<number> {
  if (loads.length === 0) return 0;
  const log = await transact(db, (tx) =>
    runLogWithin(
      tx,
      loads.map(({ id }) => id),
    ),
  );
  return log.filter(({ level }) => level === 'warning').length;
}
