import { type Fragment, type SqlTransaction, sql } from '@red/core';
import type { StoredTable } from '../../model/table/stored-table.js';
import { combine, isAmong, relationsOf } from '../../views/sql/relations.js';
import type { RejectQuery, RejectStore } from '../ports/reject-store.js';
import { copyLinesIn } from './copy-lines.js';
import { isAt, recordLine } from './record-lines.js';

const columns = sql`run, line, bsk, bdomain, bdate, column_name, code, reason, record, fields, replayed_by`;

function matching({ runs, places, after, about, keyless, mayMatch }: RejectQuery): Fragment {
  return combine('and', [
    // With `=`, the primary key gives a page of one run's rejects in order.
    runs && (runs.length === 1 ? sql`run = ${runs[0] as number}` : sql`run = any(${runs}::integer[])`),
    places && isAt(places),
    after && sql`(run, line) > (${after.run}, ${after.line})`,
    about && sql`${isAmong(about.keys)} or mentions && ${about.mentions}::text[]`,
    keyless && sql`bsk is null`,
    mayMatch && sql`record ~* ${mayMatch} or fields::text ~* ${mayMatch}`,
  ]);
}

export function postgresRejects(tx: SqlTransaction, table: StoredTable): RejectStore {
  const { rejects, control } = relationsOf(tx.db, table);
  return {
    add(records) {
      const lines = records.map(
        ({ run, line, bsk, domain, date, column, code, reason, record, fields, replayedBy, mentions }) =>
          recordLine([
            run,
            line,
            bsk,
            domain,
            date,
            column,
            code,
            reason,
            record,
            fields,
            replayedBy,
            mentions,
          ]),
      );
      copyLinesIn(tx, sql`${rejects} (${columns}, mentions)`, lines);
    },

    async find(query) {
      const rows = await tx.query(sql`
        select ${columns}, to_json(mentions) as mentions from ${rejects}
        where ${matching(query)} order by run, line limit ${query.limit ?? null}`);
      return rows.map((row) => ({
        run: Number(row.run),
        line: Number(row.line),
        bsk: row.bsk ? Number(row.bsk) : undefined,
        domain: row.bdomain as string,
        date: row.bdate as string,
        column: row.column_name ?? undefined,
        code: row.code as string,
        reason: row.reason as string,
        record: row.record as string,
        fields: row.fields as string,
        mentions: JSON.parse(row.mentions as string),
        replayedBy: row.replayed_by ? Number(row.replayed_by) : undefined,
      }));
    },

    async byRun() {
      const rows = await tx.query(sql`
        select run, count(*), bool_or(replayed_by is null) as open,
               exists (select from ${control} c where c.run = r.run) as committed
        from ${rejects} r group by run`);
      return new Map(
        rows.map(({ run, count, open, committed }) => [
          Number(run),
          { count: Number(count), someOpen: open === 't', committed: committed === 't' },
        ]),
      );
    },

    markReplayed(filter, by) {
      tx.query(sql`update ${rejects} set replayed_by = ${by} where ${matching(filter)}`);
    },

    remove(filter) {
      tx.query(sql`delete from ${rejects} where ${matching(filter)}`);
    },
  };
}
