import { encodeFields, type Fragment, type SqlTransaction, sql, type ValueType } from '@red/core';
import { BinaryRows, byteBlock, raw, valueWriters } from '@red/core/internal';
import type { KeyedRow } from '../../model/records/row-bytes.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { BusinessTime } from '../../model/timeline/business-time.js';
import type { SharedRevision } from '../../model/timeline/common-cases.js';
import type { StampedRun } from '../../model/timeline/key-history.js';
import type { Interval } from '../../model/timeline/timeline.js';
import { openStamp, relationsOf } from '../../views/sql/relations.js';
import { forChanging } from './citus/shards.js';
import { versionColumns } from './history-lines.js';

/**
 * Closes the open version of each key that meets `ofKeys`, and opens the `kept` parts of it again. Those rows stay in
 * Postgres.
 */
export function closeOpenVersions(
  tx: SqlTransaction,
  table: StoredTable,
  { id, stamp }: StampedRun,
  ofKeys: Fragment,
  kept: SharedRevision['kept'],
): void {
  const { versions, columns, moment } = relationsOf(tx.db, table);
  const open = sql`${ofKeys} and bdate_to = ${new BusinessTime(table).openEnd}`;
  const close = sql`
    update ${versions} set tdate_to = ${stamp}, closed_run = ${id} where ${open} and tdate_to = ${openStamp}`;
  const reopen = (closed: Fragment, { from, to }: (typeof kept)[number]): Fragment => sql`
    insert into ${versions} (bsk, bdomain, tdate_from, opened_run, ${versionColumns}, ${columns})
    select bsk, bdomain, tdate_to, closed_run, ${from ? sql`${from}::${moment}` : sql`bdate_from`}, ${to}::${moment},
           stated_run, stated_line, ${columns}
    from ${closed}`;

  // One statement saves a second visit to each row. But Citus would take the closed rows to the coordinator and back.
  const [first] = table.distributed ? [] : kept;
  forChanging(tx, table).query(
    first ? sql`with closed as (${close} returning *) ${reopen(sql`closed`, first)}` : close,
  );
  for (const part of kept.slice(first ? 1 : 0))
    forChanging(tx, table).query(reopen(sql`${versions} where ${open} and tdate_to = ${stamp}`, part));
}

type SharedValue = readonly [column: string, type: ValueType, value: string | null];

/** Stores each row as the `opened` versions and in the `storedStatements`. */
export function copyRevisedRows(
  tx: SqlTransaction,
  table: StoredTable,
  domain: string,
  run: StampedRun,
  revision: SharedRevision,
  rows: readonly KeyedRow[],
): void {
  const { versions, storedStatements } = relationsOf(tx.db, table);
  const { businessTime } = table;
  const bothAxes = ({ from, to }: Interval): SharedValue[] => [
    ['bdomain', 'text', domain],
    ['tdate_from', 'timestamp', run.stamp],
    ['opened_run', 'integer', String(run.id)],
    ['bdate_from', businessTime, from],
    ['bdate_to', businessTime, to],
  ];
  for (const interval of revision.opened)
    copyRows(tx, table, versions, [...bothAxes(interval), ['stated_run', 'integer', String(run.id)]], rows);
  for (const statement of revision.storedStatements) {
    const rank: SharedValue[] = [
      ['stated_kind', 'text', statement.kind],
      ['stated_date', businessTime, statement.date],
      ['stated_sequence', 'numeric', statement.sequence ?? null],
    ];
    copyRows(tx, table, storedStatements, [...bothAxes(statement), ...rank], rows);
  }
}

function copyRows(
  tx: SqlTransaction,
  table: StoredTable,
  relation: Fragment,
  shared: readonly SharedValue[],
  rows: readonly KeyedRow[],
): void {
  const values = byteBlock(Buffer.from(encodeFields(shared.map(([, , value]) => value))));
  const sharedWriters = shared.map(([, type]) => valueWriters[type]);
  const leading = byteBlock(new BinaryRows(0).fields(sharedWriters, values, 0, values.bytes.length).content);
  const writers = table.columns.map(({ type }) => valueWriters[type]);
  const width = 2 + shared.length + writers.length;
  const fixedBytes = 32 + leading.bytes.length + 6 * writers.length;
  const binary = new BinaryRows(
    rows.reduce((sum, { start, end }) => sum + end - start + fixedBytes, 16 * width),
  );
  for (const { bsk, line, block, start, end } of rows)
    binary.row(width).bigint(bsk).integer(line).append(leading).fields(writers, block, start, end);
  const names = raw(shared.map(([column]) => column).join(', '));
  tx.copyIn(sql`${relation} (bsk, stated_line, ${names}, ${relationsOf(tx.db, table).columns})`, binary);
}
