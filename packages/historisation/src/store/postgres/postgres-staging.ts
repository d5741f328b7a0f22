import { encodeFields, type Fragment, type SqlTransaction, sql } from '@red/core';
import { BinaryRows } from '@red/core/internal';
import type { RejectRecord } from '../../model/records/records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { combine, relationsOf } from '../../views/sql/relations.js';
import type { StagingStore } from '../stores.js';
import { copyLinesIn } from './copy-lines.js';

const rejectColumns = sql`run, line, bsk, bdomain, bdate, column_name, code, reason, record, fields, replayed_by`;

/** The `bsk` of a staged record without a readable key. NULL would belong to no shard. */
const noKey = 0;

function lineOf(values: readonly (string | number | undefined)[]): string {
  return encodeFields(values.map((value) => value?.toString() ?? null));
}

function arrayText(items: readonly string[]): string {
  return sql`${items}`.values[0] as string;
}

export async function selectRejects(
  tx: SqlTransaction,
  rejects: Fragment,
  condition: Fragment,
  limit: number | null = null,
): Promise<RejectRecord[]> {
  const rows = await tx.query(sql`
    select ${rejectColumns}, to_json(mentions) as mentions from ${rejects}
    where ${condition}
    order by run, line
    limit ${limit}`);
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
}

export function postgresStaging(tx: SqlTransaction, table: StoredTable): StagingStore {
  const { staging, rejects, control } = relationsOf(tx.db, table);
  return {
    stage(run, records) {
      if (records.length === 0) return;
      if (table.references.length > 0 && records.some(({ mentions }) => mentions)) {
        const lines = records.map(({ line, record, bsk = noKey, mentions }) =>
          lineOf([run, line, record, bsk, mentions && arrayText(mentions)]),
        );
        copyLinesIn(tx, sql`${staging} (run, line, record, bsk, mentions)`, lines);
        return;
      }
      const rows = new BinaryRows(records.reduce((sum, { record }) => sum + record.length + 48, 1024));
      for (const { line, bsk = noKey, record } of records)
        rows.row(4).integer(run).integer(line).text(record).bigint(bsk);
      tx.copyIn(sql`${staging} (run, line, record, bsk)`, rows);
    },

    unstage(runs) {
      tx.query(sql`delete from ${staging} where run = any(${runs}::integer[])`);
    },

    reject(records) {
      const lines = records.map(
        ({ run, line, bsk, domain, date, column, code, reason, record, fields, replayedBy, mentions }) =>
          lineOf([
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
            arrayText(mentions),
          ]),
      );
      copyLinesIn(tx, sql`${rejects} (${rejectColumns}, mentions)`, lines);
    },

    rejects: (run, { after, limit } = {}) =>
      selectRejects(
        tx,
        rejects,
        combine('and', [
          run !== undefined && sql`run = ${run}`,
          after && sql`(run, line) > (${after.run}, ${after.line})`,
        ]),
        limit,
      ),

    async rejectCounts() {
      const rows = await tx.query(sql`select run, count(*) from ${rejects} group by run`);
      return new Map(rows.map(({ run, count }) => [Number(run), Number(count)]));
    },

    markReplayed(run, lines, by) {
      tx.query(
        sql`update ${rejects} set replayed_by = ${by} where run = ${run} and line = any(${lines}::integer[])`,
      );
    },

    async openHeldRuns() {
      const rows = await tx.query(sql`
        select run from (select distinct run from ${rejects} where replayed_by is null) open
        where not exists (select from ${control} c where c.run = open.run)`);
      return rows.map(({ run }) => Number(run));
    },

    closeRejects(runs, by) {
      tx.query(sql`update ${rejects} set replayed_by = ${by} where run = any(${runs}::integer[])`);
    },

    removeRejects(run) {
      tx.query(sql`delete from ${rejects} where run = ${run}`);
    },
  };
}
