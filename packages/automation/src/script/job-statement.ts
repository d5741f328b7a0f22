import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { firstDueTime, nextDueTime } from '../calendar/schedule.js';
import type { JobState } from '../jobs/job-state.js';

/** Postgres cannot read a cron pattern, so the script has this many of its next matches. */
const matchesAhead = 100;

/** Stores a job's schedule, and leaves alone what workers have written about the job since the plan. */
export function jobStatement(
  db: SqlDatabase,
  { name, kind, schedule, timeZone }: Pick<JobState, 'name' | 'kind' | 'schedule' | 'timeZone'>,
  now: number,
): Fragment {
  return sql`
    insert into ${db.name('adm', 'job')} (name, kind, schedule, time_zone, due_at, failures, deaths)
    values (${name}, ${kind}, ${schedule ?? null}, ${timeZone}, ${schedule ? dueTime(schedule, timeZone, now) : null}, 0, 0)
    on conflict (name) do update
    set (kind, schedule, time_zone, due_at) = (excluded.kind, excluded.schedule, excluded.time_zone, excluded.due_at)`;
}

function dueTime(schedule: string, timeZone: string, now: number): Fragment {
  let due = firstDueTime(schedule, timeZone, now);
  if (due === now) return sql`now()`;
  const matches: string[] = [];
  for (; due !== undefined && matches.length < matchesAhead; due = nextDueTime(schedule, timeZone, due))
    matches.push(new Date(due).toISOString());
  return sql`(select coalesce(min(due), now()) from unnest(${matches}::timestamptz[]) as due where due > now())`;
}
