import type { Status } from '@red/automation';
import { describeInstant, describeNames } from './describe-values.js';

interface StatusListing {
  readonly header: readonly string[];
  readonly rows: readonly (readonly (string | undefined)[])[];
}

/** The status of tables, groups and jobs as three listings, without the columns that are empty. */
export function statusListings({ tables, groups, jobs }: Status): StatusListing[] {
  const listings: StatusListing[] = [
    {
      header: ['table', 'domain', 'state', 'last_date', 'due_date', 'last_run', 'reason'],
      rows: tables.map(({ table, domain, state, lastDate, dueDate, lastRun, reason }) => [
        ...[table, domain === 'default' ? undefined : domain, state, lastDate, dueDate],
        ...[lastRun?.toString(), reason],
      ]),
    },
    {
      header: ['group', 'state', 'complete_for', 'tables'],
      rows: groups.map((each) => [each.group, each.state, each.completeFor, describeNames(each.tables)]),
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
  ];
  return listings
    .filter(({ rows }) => rows.length > 0)
    .map(({ header, rows }) => {
      const isFilled = (_: unknown, column: number): boolean => rows.some((row) => row[column] !== undefined);
      return { header: header.filter(isFilled), rows: rows.map((row) => row.filter(isFilled)) };
    });
}
