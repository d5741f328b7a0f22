import type { Database, Remedy } from '@red/core';
import { checkInput, dateOption } from '@red/core/internal';
import { heldDeliveries, storedTables } from '@red/historisation';
import { type MirrorStatus, mirrorStatus } from '@red/mirror';
import { martStatus } from '@red/security-views';
import { z } from 'zod';
import { businessDay } from '../calendar/calendar.js';
import type { JobNode } from '../definition/job-graph.js';
import { calendarOf, checkWarehouse, type Warehouse } from '../definition/warehouse.js';
import type { JobStatus } from '../jobs/job-outcome.js';
import { failedAncestor, isContinuous, isDue, isOnTime, type JobState } from '../jobs/job-state.js';
import { isAlive } from '../jobs/lease.js';
import { migrateIfInstalled } from '../storage/postgres/automation-format.js';
import { readJobGraph, readMarts } from '../storage/read-marts.js';
import { withStore } from '../storage/store-of.js';
import { commonDates, withoutFuture } from './complete-dates.js';
import { type State, worstState } from './feed-status.js';
import { type JudgedFeed, judgeTable, maxWait, type TableStatus } from './table-status.js';

/** The status of a group of tables. */
export interface GroupStatus {
  readonly group: string;
  /** The state of its worst member. */
  readonly state: State;
  readonly tables: readonly string[];
  /** The latest date, up to today, for which every member has a delivery. */
  readonly completeFor?: string | undefined;
}

/** Whether a materialised mart has the data of its tables. */
export interface MartSummary {
  readonly mart: string;
  readonly state: 'up to date' | 'stale';
  readonly refreshedAt?: string | undefined;
  readonly reason?: string | undefined;
}

/** What a job is doing now, and how it last ended. */
export interface JobSummary {
  readonly job: string;
  readonly schedule?: string | undefined;
  readonly state: 'idle' | 'due' | 'running' | 'blocked' | 'failed';
  readonly dueAt?: string | undefined;
  readonly lastStatus?: JobStatus | undefined;
  readonly lastEndedAt?: string | undefined;
  readonly reason?: string | undefined;
  /** What the reason advises, if anything. */
  readonly remedies?: readonly Remedy[] | undefined;
}

/** The result of `status`. */
export interface Status {
  /**
   * Every table, mart and mirror is up to date, and no job has failed. A file or a stale mart may wait for a minute.
   * A mart may also be stale while a job before it runs, or its job or its check runs or is scheduled for later.
   */
  readonly ok: boolean;
  readonly at: string;
  readonly businessDate: string;
  /** One for each table and domain. */
  readonly tables: readonly TableStatus[];
  readonly groups: readonly GroupStatus[];
  readonly marts: readonly MartSummary[];
  readonly jobs: readonly JobSummary[];
  /** Each as it last measured itself. */
  readonly mirrors: readonly MirrorStatus[];
}

/** The options of `status`. */
export interface StatusOptions {
  /** Deliveries are judged by what is due at this instant. Now unless set. */
  readonly at?: Date | string | undefined;
}

const optionsSchema = z.strictObject({
  at: z.union([dateOption, z.iso.datetime({ offset: true }), z.iso.date()]).optional(),
});

/** Reports whether tables, groups, marts and jobs are up to date. Without a definition it covers the stored tables. */
export async function status(
  db: Database,
  warehouse?: Warehouse,
  options: StatusOptions = {},
): Promise<Status> {
  if (warehouse !== undefined) checkWarehouse(warehouse);
  const at = new Date(checkInput(optionsSchema, options, 'The options of status').at ?? Date.now());
  const stored = await storedTables(db);
  const jobStates = (await migrateIfInstalled(db)) ? await withStore(db, (store) => store.jobs()) : [];
  const states = new Map(jobStates.map((state) => [state.name, state]));

  const now = await withStore(db, (store) => store.now());
  const mirrors = await mirrorStatus(db);
  const context = {
    db,
    warehouse,
    stored,
    states,
    at,
    now,
    held: await heldDeliveries(db),
    mirrored: mirrors.flatMap(({ tables }) => tables),
  };
  const feeds: JudgedFeed[] = [];
  for (const table of warehouse?.tables ?? stored) feeds.push(...(await judgeTable(context, table)));

  const groups = (warehouse?.groups ?? []).map((group): GroupStatus => {
    const members = feeds.filter(({ status }) =>
      group.feeds.some(({ table, domain }) => table === status.table && domain === status.domain),
    );
    const complete = commonDates(members.map(({ dates }) => dates));
    return {
      group: group.name,
      state: worstState(members.map(({ status }) => status.state)),
      tables: [...new Set(group.feeds.map(({ table }) => table))],
      completeFor: withoutFuture(warehouse as Warehouse, group.name, complete, Number(at)).at(-1),
    };
  });

  const graph = warehouse ? await readJobGraph(db, warehouse) : [];
  const jobs = graph.map((node) => summarise(db, node, states, now));
  const marts = await summariseMarts(db, warehouse, jobs);
  const isAwaited = ({ mart }: MartSummary): boolean =>
    refreshIsAhead(
      db,
      states.get(mart),
      graph.find(({ job }) => job.name === mart),
      states,
      now,
    );
  return {
    ok:
      feeds.every(({ ok }) => ok) &&
      mirrors.every(({ state }) => state === 'up to date') &&
      marts.every((mart) => mart.state === 'up to date' || isAwaited(mart)) &&
      jobs.every(({ state }) => state !== 'failed'),
    at: at.toISOString(),
    businessDate: businessDay(calendarOf(warehouse), at),
    tables: feeds.map((feed) => feed.status),
    groups,
    marts,
    jobs,
    mirrors,
  };
}

/** Whether a stale mart is no cause for concern. `node` is unset without a definition. */
function refreshIsAhead(
  db: Database,
  state: JobState | undefined,
  node: JobNode | undefined,
  states: ReadonlyMap<string, JobState>,
  now: number,
): boolean {
  if (!state || state.lastStatus === 'waiting') return false;
  if (isOnTime(db, state, now) || (isDue(state, now) && now - Number(state.dueAt) <= maxWait)) return true;
  return [...states.values()].some(
    (before) =>
      node?.ancestors.has(before.name) &&
      !isContinuous(before) &&
      (before.lease !== undefined || (before.kind === 'task' && node.job.after.includes(before.name))) &&
      isOnTime(db, before, now),
  );
}

async function summariseMarts(
  db: Database,
  warehouse: Warehouse | undefined,
  jobs: readonly JobSummary[],
): Promise<MartSummary[]> {
  // Asking for the marts of a warehouse that has none would install their format.
  const all = (await readMarts(db)).length > 0 ? await martStatus(db) : [];
  return all
    .filter(
      ({ name, materialised }) =>
        materialised && (warehouse?.marts.some((mart) => mart.name === name) ?? true),
    )
    .map(({ name, stale, staleBecause, refresh }) => {
      const job = jobs.find((each) => each.job === name);
      const blocked = job?.state === 'blocked' || job?.lastStatus === 'waiting' ? ` ${job.reason}` : '';
      const reason = stale ? `Stale because of: ${staleBecause.join(', ')}.${blocked}` : undefined;
      return { mart: name, state: stale ? 'stale' : 'up to date', refreshedAt: refresh?.at, reason };
    });
}

function summarise(
  db: Database,
  node: JobNode,
  states: ReadonlyMap<string, JobState>,
  now: number,
): JobSummary {
  const { name, schedule } = node.job;
  const state = states.get(name);
  if (!state) return { job: name, schedule, state: 'idle', reason: 'It has not been applied.' };
  const { lease, lastStatus, lastReason, lastRemedies } = state;
  const [dueAt, lastEndedAt] = [state.dueAt, state.lastEndedAt].map((instant) =>
    instant === undefined ? undefined : new Date(instant).toISOString(),
  );
  const facts = { job: name, schedule, dueAt, lastStatus, lastEndedAt };
  if (lease && isAlive(db, lease, now)) return { ...facts, state: 'running' };
  if (lastStatus === 'failed')
    return { ...facts, state: 'failed', reason: lastReason, remedies: lastRemedies };
  const blocker = failedAncestor(node, states);
  if (blocker) return { ...facts, state: 'blocked', reason: `It comes after "${blocker}", which failed.` };
  if (lastStatus === 'waiting') return { ...facts, state: 'due', reason: lastReason };
  return { ...facts, state: isDue(state, now) || lease?.dueSince ? 'due' : 'idle' };
}
