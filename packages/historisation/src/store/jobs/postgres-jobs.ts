import { type Fragment, type SqlDatabase, type SqlQueries, type SqlTransaction, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import {
  asJson,
  asJsonBy,
  asName,
  asText,
  asUser,
  type Redactor,
  redactColumns,
  type SearchedTable,
  type TextPlace,
} from '@red/surrogate-keys/internal';
import type { JobRecords, JobStore } from './job-store.js';
import { jobColumns } from './job-tables.js';
import { recordTable } from './record-table.js';
import { concealedPosition, redactLoads } from './redact-records.js';

export function postgresJobs(db: SqlDatabase, queries: SqlQueries): JobStore {
  const adm = (name: string): Fragment => db.name('adm', name);
  const loadsOf = (table: string): Fragment =>
    sql`${db.name('psa', `${table}_ctl`)} where mode in ('full', 'delta') and reversed_by is null`;
  const definitions = recordTable<JobRecords['applied']>(
    queries,
    adm('warehouse_definition'),
    jobColumns.applied,
  );
  const jobs = recordTable<JobRecords['job']>(queries, adm('job'), jobColumns.job);
  const log = recordTable<JobRecords['entry']>(queries, adm('job_log'), jobColumns.entry);
  const files = recordTable<JobRecords['file']>(queries, adm('landed_file'), jobColumns.file);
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
      const notReversed = loadsOf(name);
      if (businessTime === 'date') {
        return queries.query(sql`
          select bdomain as domain, to_char(bdate, 'YYYY-MM-DD') as moment from ${notReversed} group by bdomain, bdate`);
      }
      // Twelve hours touch at most two business days, so the first and the last delivery in them cover all their days.
      return queries.query(sql`
        select bdomain as domain, unnest(array[${isoInstant(sql`min(bdate)`)}, ${isoInstant(sql`max(bdate)`)}]) as moment
        from ${notReversed} group by bdomain, date_bin('12 hours', bdate, timestamptz 'epoch')`);
    },
    arrivals: ({ name }, since) =>
      queries.query(sql`
        select bdomain as domain, ${isoInstant(sql`max(tdate)`)} as at from ${loadsOf(name)} and tdate >= ${since}::timestamptz
        group by bdomain, date_bin('1 hour', tdate, timestamptz 'epoch')`),
  };
}

export async function redactPostgresJobs(tx: SqlTransaction, redactor: Redactor): Promise<SearchedTable[]> {
  const searched: SearchedTable[] = [];
  for (const [table, columns] of Object.entries<TextPlace['columns']>({
    warehouse_definition: { author: asUser },
    job: { last_reason: asText },
    job_log: { reason: asText, error: asJson, loads: asJsonBy(redactLoads) },
  }))
    searched.push(...(await redactColumns(tx, { relation: tx.db.name('adm', table), columns }, redactor)));

  const relation = tx.db.name('adm', 'landed_file');
  const files = await redactColumns(tx, { relation, columns: { name: asName, error: asJson } }, redactor);
  const concealed = files[0]?.changed
    ? await tx.query<{ job: string; name: string; position: string }>(
        sql`select job, name, position from ${relation} where starts_with(name, 'erased:') and strpos(position, name) = 0`,
      )
    : [];
  for (const { job, name, position } of concealed)
    tx.query(
      sql`update ${relation} set position = ${concealedPosition(position, name)} where job = ${job} and name = ${name}`,
    );
  return [...searched, ...files, ...(concealed.length > 0 ? [{ relation, changed: true }] : [])];
}
