import { type Database, type Format, type Fragment, migrate, type SqlTransaction, sql } from '@red/core';
import { checkDatabase } from '@red/core/internal';
import { gdprFormat } from '@red/gdpr/internal';
import { codesFormat } from '@red/registry';
import { upgradeToVersion2 } from './automation-version-2.js';

function createTables(tx: SqlTransaction): Promise<void> {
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

export const automationFormat: Format = {
  component: 'automation',
  requires: [gdprFormat, codesFormat],
  migrations: [createTables, upgradeToVersion2],
};

/** Returns whether automation's tables exist, and upgrades them if they do. It never installs them. */
export async function migrateIfInstalled(db: Database, automaticChanges: boolean = true): Promise<boolean> {
  checkDatabase(db);
  if (db.kind === 'memory') return true;
  const found = await db.query(sql`
    select 1 from ${db.name('adm', 'red_migration')} where component = ${automationFormat.component}`);
  if (found.length === 0) return false;
  await migrate(db, automationFormat, { automaticChanges });
  return true;
}
