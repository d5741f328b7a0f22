import type { Status, TableStatus } from '@red/automation';
import { describeInstant, describeNames, formatCount } from './describe-values.js';

interface StatusListing {
  readonly header: readonly string[];
  readonly rows: readonly (readonly (string | undefined)[])[];
}

const countNames = {
  warnings: 'warnings',
  missing_references: 'missingReferences',
  unloaded_files: 'unloadedFiles',
  rejected: 'rejected',
  held_deliveries: 'heldDeliveries',
} as const;

export const countTitles: readonly string[] = Object.keys(countNames);

/** In the order of `countTitles`. */
export function countsOf(table: Pick<TableStatus, (typeof countNames)[keyof typeof countNames]>): number[] {
  return Object.values(countNames).map((name) => table[name]);
}

export function mirrorListing(mirrors: Status['mirrors']): StatusListing {
  return {
    header: ['mirror', 'state', 'running', 'lag', 'wal_kept', 'last_change', 'reason'],
    rows: mirrors.map(({ mirror, state, isRunning, lagSeconds, walBytes, lastChangeAt, reason }) => [
      ...[mirror, state, isRunning ? 'yes' : 'no', `${formatCount(lagSeconds)} s`],
      walBytes === undefined ? undefined : `${formatCount(Math.ceil(walBytes / 2 ** 20))} MB`,
      ...[lastChangeAt && describeInstant(lastChangeAt), reason],
    ]),
  };
}

/** The status of tables, groups, marts, jobs and mirrors as a listing each, without the columns that are empty. */
export function statusListings({ tables, groups, marts, jobs, mirrors }: Status): StatusListing[] {
  const listings: StatusListing[] = [
    {
      header: ['table', 'domain', 'state', 'last_date', 'due_date', 'last_run', ...countTitles, 'reason'],
      rows: tables.map(({ table, domain, state, lastDate, dueDate, lastRun, reason, ...counts }) => [
        ...[table, domain === 'default' ? undefined : domain, state, lastDate, dueDate],
        ...[
          lastRun?.toString(),
          ...countsOf(counts).map((count) => (count > 0 ? formatCount(count) : undefined)),
          reason,
        ],
      ]),
    },
    {
      header: ['group', 'state', 'complete_for', 'tables'],
      rows: groups.map((each) => [each.group, each.state, each.completeFor, describeNames(each.tables)]),
    },
    {
      header: ['mart', 'state', 'refreshed', 'reason'],
      rows: marts.map(({ mart, state, refreshedAt, reason }) => [
        mart,
        state,
        refreshedAt && describeInstant(refreshedAt),
        reason,
      ]),
    },
    {
      header: ['job', 'state', 'schedule', 'due', 'last_time', 'reason'],
      rows: jobs.map(({ job, state, schedule, dueAt, lastStatus, reason }) => [
        job,
        state,
        schedule,
        dueAt && describeInstant(dueAt),
        lastStatus,
        reason,
      ]),
    },
    mirrorListing(mirrors),
  ];
  return listings
    .filter(({ rows }) => rows.length > 0)
    .map(({ header, rows }) => {
      const isFilled = (_: unknown, column: number): boolean => rows.some((row) => row[column] !== undefined);
      return { header: header.filter(isFilled), rows: rows.map((row) => row.filter(isFilled)) };
    });
}
