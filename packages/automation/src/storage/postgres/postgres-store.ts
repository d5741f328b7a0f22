import { type Fragment, type SqlDatabase, type SqlQueries, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import type { JobState } from '../../jobs/job-state.js';
import type { AppliedDefinition, AutomationStore, JobLogEntry, LandedFile } from '../automation-store.js';
import { recordTable } from './record-table.js';

export function postgresStore(db: SqlDatabase, queries: SqlQueries): AutomationStore {
  const adm = (name: string): Fragment => db.name('adm', name);
  const definitions = recordTable<AppliedDefinition>(queries, adm('warehouse_definition'), {
    version: 'plain',
    digest: 'plain',
    managed: 'json',
    jobLogDays: 'plain',
    author: 'plain',
  });
  const jobs = recordTable<JobState>(queries, adm('job'), {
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
    failures: 'plain',
    deaths: 'plain',
  });
  const log = recordTable<JobLogEntry>(queries, adm('job_log'), {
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
  });
  const files = recordTable<LandedFile>(queries, adm('landed_file'), {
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
  });
  const whereSet = (column: Fragment, value: string | undefined): Fragment =>
    value === undefined ? sql`` : sql`where ${column} = ${value}`;

  return {
    async now() {
      const [row] = await queries.query(sql`select ${isoInstant(sql`clock_timestamp()`)} as now`);
      return Date.parse(row?.now as string);
    },
    applied: async (digest) =>
      (await definitions.select(sql`${whereSet(sql`digest`, digest)} order by version desc limit 1`))[0],
    addApplied: definitions.insert,

    jobs: () => jobs.select(sql``),
    putJob: (state) => jobs.upsert(state, ['name']),
    async removeJob(name) {
      await queries.query(sql`delete from ${adm('job')} where name = ${name}`);
    },

    appendLog: log.insert,
    log: (job, limit) => log.select(sql`${whereSet(sql`job`, job)} order by id desc limit ${limit}`),
    async expireLog(before) {
      await queries.query(
        sql`delete from ${adm('job_log')} where ended_at < ${new Date(before).toISOString()}`,
      );
    },

    files: (job) => files.select(sql`where job = ${job}`),
    putFile: (file) => files.upsert(file, ['job', 'name']),
    async forgetFiles(job, names) {
      await queries.query(
        sql`delete from ${adm('landed_file')} where job = ${job} and name = any(${names}::text[])`,
      );
    },

    deliveries({ name, businessTime }) {
      const notReversed = sql`${db.name('psa', `${name}_ctl`)} where mode in ('full', 'delta') and reversed_by is null`;
      if (businessTime === 'date') {
        return queries.query(sql`
          select bdomain as domain, to_char(bdate, 'YYYY-MM-DD') as moment from ${notReversed} group by bdomain, bdate`);
      }
      // Twelve hours touch at most two business days, so the first and the last delivery in them cover all their days.
      return queries.query(sql`
        select bdomain as domain, unnest(array[${isoInstant(sql`min(bdate)`)}, ${isoInstant(sql`max(bdate)`)}]) as moment
        from ${notReversed} group by bdomain, date_bin('12 hours', bdate, timestamptz 'epoch')`);
    },
  };
}
