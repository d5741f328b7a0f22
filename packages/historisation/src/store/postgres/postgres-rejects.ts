import { type Fragment, type SqlTransaction, sql } from '@red/core';
import type { RejectRecord } from '../../model/records/records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { queryRecords } from '../../views/sql/query-records.js';
import { combine, isAmong, relationsOf } from '../../views/sql/relations.js';
import type { RejectQuery, RejectStore, RejectsOfRun } from '../ports/reject-store.js';
import { copyLinesIn } from './copy-lines.js';
import { isAt, recordLine } from './record-lines.js';

const columns = sql`run, line, bsk, bdomain, bdate, column_name, code, reason, record, fields, replayed_by, mentions`;

function rejectLine(reject: RejectRecord): string {
  const { run, line, bsk, domain, date, column, code, reason, record, fields, replayedBy } = reject;
  const values = [run, line, bsk, domain, date, column, code, reason, record, fields, replayedBy];
  return recordLine([...values, reject.mentions]);
}

function matching({ runs, places, after, about, keyless, ownerless, open, mayMatch }: RejectQuery): Fragment {
  return combine('and', [
    // With `=`, the primary key gives a page of one run's rejects in order.
    runs && (runs.length === 1 ? sql`run = ${runs[0] as number}` : sql`run = any(${runs}::integer[])`),
    places && isAt(places),
    after && sql`(run, line) > (${after.run}, ${after.line})`,
    about && sql`${isAmong(about.keys)} or mentions && ${about.mentions}::text[]`,
    keyless && sql`bsk is null`,
    ownerless && sql`bsk is null and mentions = '{}'`,
    open && sql`replayed_by is null`,
    mayMatch && sql`record ~* ${mayMatch} or fields::text ~* ${mayMatch}`,
  ]);
}

export function postgresRejects(tx: SqlTransaction, table: StoredTable): RejectStore {
  const { rejects, control } = relationsOf(tx.db, table);
  return {
    add: (records) => copyLinesIn(tx, sql`${rejects} (${columns})`, records.map(rejectLine)),

    find(query) {
      const select = sql`
        select run, line, bsk, bdomain as domain, bdate::text as date, column_name as "column", code, reason, record,
               fields::text, mentions, replayed_by as "replayedBy"
        from ${rejects} where ${matching(query)} order by run, line limit ${query.limit ?? null}`;
      return queryRecords(tx, select);
    },

    async byRun(filter = {}) {
      const query = sql`
        select run, count(*), exists (select from ${control} c where c.run = r.run) as committed
        from ${rejects} r where ${matching(filter)} group by run`;
      const summaries = await queryRecords<RejectsOfRun & { run: number }>(tx, query);
      return new Map(summaries.map((summary) => [summary.run, summary]));
    },

    markReplayed: (filter, by) =>
      tx.query(sql`update ${rejects} set replayed_by = ${by} where ${matching(filter)}`),
    remove: (filter) => tx.query(sql`delete from ${rejects} where ${matching(filter)}`),
  };
}
