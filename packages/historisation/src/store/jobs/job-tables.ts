import { type Fragment, type SqlTransaction, sql } from '@red/core';

/** The released first migration of the `automation` format, so its SQL must not change. */
export function createJobTables(tx: SqlTransaction): Promise<void> {
  const adm = (name: string): Fragment => tx.db.name('adm', name);
  return tx.script(sql`
    create table ${adm('warehouse_definition')} (
      version integer primary key,
      digest text not null,
      managed jsonb not null,
      job_log_days integer not null,
      author text,
      applied_at timestamptz(3) not null default clock_timestamp()
    );

    create table ${adm('job')} (
      name text primary key,
      kind text not null,
      schedule text,
      time_zone text not null,
      due_at timestamptz(3),
      claim jsonb,
      last_status text,
      last_reason text,
      last_ended_at timestamptz(3),
      last_date date,
      failures integer not null,
      deaths integer not null
    );

    create table ${adm('job_log')} (
      id bigint generated always as identity primary key,
      job text not null,
      status text not null,
      worker text not null,
      attempts integer not null,
      started_at timestamptz(3) not null,
      ended_at timestamptz(3) not null,
      runs json not null,
      loads json not null,
      reason text,
      error json
    );
    create index on ${adm('job_log')} (job, id);

    create table ${adm('landed_file')} (
      job text not null,
      name text not null,
      signature text not null,
      modified_at timestamptz(3) not null,
      checksum text,
      business_date text,
      position text not null,
      status text not null check (status in ('loading', 'done', 'held', 'failed')),
      attempts integer not null,
      version integer not null,
      error json,
      primary key (job, name)
    )`);
}

/** The second migration of that format. */
export async function upgradeJobTables(tx: SqlTransaction): Promise<void> {
  await tx.script(
    sql`alter table ${tx.db.name('adm', 'job')} add done_dates json, add last_remedies json, add seen json`,
  );
}

/** For each kind of record, the properties that have a column, and how they are stored. */
export const jobColumns = {
  applied: {
    version: 'plain',
    digest: 'plain',
    managed: 'json',
    jobLogDays: 'plain',
    author: 'plain',
  },
  job: {
    name: 'plain',
    kind: 'plain',
    schedule: 'plain',
    timeZone: 'plain',
    dueAt: 'milliseconds',
    lease: 'json',
    lastStatus: 'plain',
    lastReason: 'plain',
    lastRemedies: 'json',
    lastEndedAt: 'milliseconds',
    lastDate: 'plain',
    doneDates: 'json',
    seen: 'json',
    failures: 'plain',
    deaths: 'plain',
  },
  entry: {
    job: 'plain',
    status: 'plain',
    worker: 'plain',
    attempts: 'plain',
    startedAt: 'instant',
    endedAt: 'instant',
    runs: 'json',
    loads: 'json',
    reason: 'plain',
    error: 'json',
  },
  file: {
    job: 'plain',
    name: 'plain',
    signature: 'plain',
    modifiedAt: 'milliseconds',
    checksum: 'plain',
    businessDate: 'plain',
    position: 'plain',
    status: 'plain',
    attempts: 'plain',
    version: 'plain',
    error: 'json',
  },
} as const;
