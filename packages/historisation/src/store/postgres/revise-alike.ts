import { encodeFields, type Fragment, type SqlTransaction, sql, type ValueType } from '@red/core';
import { BinaryRows, type ByteBlock, byteBlock, raw, valueWriters } from '@red/core/internal';
import { type DatedRow, isDated, type KeyedRow } from '../../model/records/row-bytes.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { BusinessTime } from '../../model/timeline/business-time.js';
import {
  type AlikeKeys,
  momentOf,
  rowAtIndex,
  type SharedMoment,
} from '../../model/timeline/common-cases.js';
import type { StampedRun } from '../../model/timeline/key-history.js';
import { openStamp, relationsOf } from '../../views/sql/relations.js';
import { forChanging } from './citus/shards.js';
import { versionColumns } from './history-lines.js';

/** A part of a key's open version that is opened again. Without `from`, it starts where the version did. */
interface KeptPart {
  readonly bsk: number;
  readonly from: string | undefined;
  readonly to: string;
}

/** Closes the open version of each key whose case does that, and opens the kept parts again. Those rows stay in Postgres. */
export function closeOpenVersions(
  tx: SqlTransaction,
  table: StoredTable,
  { id, stamp }: StampedRun,
  ofKeys: (keys: readonly number[]) => Fragment,
  cases: readonly AlikeKeys[],
): void {
  const { versions, columns, moment } = relationsOf(tx.db, table);
  const open = (keys: readonly number[]): Fragment =>
    sql`${ofKeys(keys)} and bdate_to = ${new BusinessTime(table).openEnd}`;
  const close = (keys: readonly number[]): Fragment => sql`
    update ${versions} set tdate_to = ${stamp}, closed_run = ${id} where ${open(keys)} and tdate_to = ${openStamp}`;
  const keysOf = (parts: readonly KeptPart[]): number[] => parts.map(({ bsk }) => bsk);

  // A search in the sorted keys finds each one's moment. A join could be planned as a nested loop.
  function bound(parts: readonly KeptPart[], side: 'from' | 'to'): Fragment {
    const first = parts[0]?.[side];
    if (parts.every((part) => part[side] === first))
      return first ? sql`${first}::${moment}` : sql`bdate_from`;
    // A moment has no character that needs quotes in an array.
    const moments = `{${parts.map((part) => part[side]).join(',')}}`;
    return sql`(${moments}::${moment}[])[width_bucket(bsk, ${keysOf(parts)}::bigint[])]`;
  }
  const reopen = (closed: Fragment, parts: readonly KeptPart[]): Fragment => sql`
    insert into ${versions} (bsk, bdomain, tdate_from, opened_run, ${versionColumns}, ${columns})
    select bsk, bdomain, tdate_to, closed_run, ${bound(parts, 'from')}, ${bound(parts, 'to')},
           stated_run, stated_line, ${columns}
    from ${closed}`;

  const [heads = [], ...later] = keptParts(cases);
  // One statement saves a second visit to each row. But Citus would take the closed rows to the coordinator and back.
  const inOneStep = !table.distributed && heads.length > 0;
  const others = cases.flatMap(({ revision: { closes, kept }, keys }) =>
    closes && !(inOneStep && kept.some(({ from }) => from === undefined)) ? keys : [],
  );
  if (inOneStep)
    forChanging(tx, table).query(
      sql`with closed as (${close(keysOf(heads))} returning *) ${reopen(sql`closed`, heads)}`,
    );
  if (others.length > 0) forChanging(tx, table).query(close(others));
  for (const parts of inOneStep ? later : [heads, ...later]) {
    if (parts.length === 0) continue;
    const closed = sql`${versions} where ${open(keysOf(parts))} and tdate_to = ${stamp}`;
    forChanging(tx, table).query(reopen(closed, parts));
  }
}

/** Lists in key order, with at most one part of a key in each. The first has the parts that start where their version did. */
function keptParts(cases: readonly AlikeKeys[]): KeptPart[][] {
  const lists: KeptPart[][] = [[]];
  for (const { revision, keys, rows } of cases) {
    let later = 0;
    for (const { from, to } of revision.kept) {
      const place = from === undefined ? 0 : ++later;
      lists[place] ??= [];
      const list = lists[place];
      keys.forEach((bsk, at) => {
        const start = from === undefined ? from : momentOf(from, rows[at]);
        list.push({ bsk, from: start, to: momentOf(to, rows[at]) });
      });
    }
  }
  return lists.map((list) => list.sort((left, right) => left.bsk - right.bsk));
}

type SharedValue = readonly [type: ValueType, value: string | null];

/** A run writes many small cases, and making a buffer takes longer than writing a row. */
const fieldsOfRuns = new WeakMap<StampedRun, Map<string, ByteBlock>>();

/** Values in the binary form of COPY, for many rows of a run to share. */
function sharedFields(run: StampedRun, shared: readonly SharedValue[]): ByteBlock {
  const known = fieldsOfRuns.get(run) ?? new Map<string, ByteBlock>();
  fieldsOfRuns.set(run, known);
  const name = JSON.stringify(shared);
  if (!known.has(name)) {
    const values = byteBlock(Buffer.from(encodeFields(shared.map(([, value]) => value))));
    const writers = shared.map(([type]) => valueWriters[type]);
    known.set(name, byteBlock(new BinaryRows(0).fields(writers, values, 0, values.bytes.length).content));
  }
  return known.get(name) as ByteBlock;
}

/** Stores the rows as the `opened` versions and the `storedStatements` of their cases, with one COPY for each of the two. */
export function copyRevisedRows(
  tx: SqlTransaction,
  table: StoredTable,
  domain: string,
  run: StampedRun,
  cases: readonly AlikeKeys[],
): void {
  const { versions, storedStatements, columns } = relationsOf(tx.db, table);
  const { businessTime } = table;
  const writers = table.columns.map(({ type }) => valueWriters[type]);
  const dateWriter = [valueWriters[businessTime]];
  const rankWriters = [...dateWriter, valueWriters.numeric];
  const ofRun: SharedValue[] = [
    ['text', domain],
    ['timestamp', run.stamp],
    ['integer', String(run.id)],
  ];

  function copy(relation: Fragment, names: string, count: (of: AlikeKeys) => number, write: Write): void {
    const written = cases.filter((each) => count(each) > 0);
    if (written.length === 0) return;
    const list = `bsk, stated_line, bdomain, tdate_from, opened_run, ${names}`;
    const width = list.split(',').length + writers.length;
    const bytesOf = ({ start, end }: KeyedRow): number => end - start + 10 * width + domain.length;
    const bytes = written.map((each) => count(each) * each.rows.reduce((sum, row) => sum + bytesOf(row), 0));
    const binary = new BinaryRows(bytes.reduce((sum, each) => sum + each, 16 * width));
    for (const each of written) write(each, ({ bsk, line }) => binary.row(width).bigint(bsk).integer(line));
    tx.copyIn(sql`${relation} (${raw(list)}, ${columns})`, binary);
  }

  function writeDate(binary: BinaryRows, { block, end, dateEnd }: DatedRow): BinaryRows {
    return binary.fields(dateWriter, block, end + 1, dateEnd);
  }

  function writeOwnRank(binary: BinaryRows, row: DatedRow): void {
    writeDate(binary, row).fields(rankWriters, row.block, row.end + 1, row.sequenceEnd);
  }

  function momentWriter(moment: SharedMoment): (binary: BinaryRows, first: KeyedRow) => void {
    if (typeof moment === 'number')
      return (binary, first) => writeDate(binary, rowAtIndex(first, moment) as DatedRow);
    const field = sharedFields(run, [[businessTime, moment]]);
    return (binary) => binary.append(field);
  }

  copy(
    versions,
    'stated_run, bdate_from, bdate_to',
    ({ revision }) => revision.opened.length,
    ({ revision, rows }, startRow) => {
      const leading = sharedFields(run, [...ofRun, ['integer', String(run.id)]]);
      for (const { from, to, index } of revision.opened) {
        const [writeFrom, writeTo] = [momentWriter(from), momentWriter(to)];
        for (const first of rows) {
          const row = rowAtIndex(first, index);
          const binary = startRow(row).append(leading);
          writeFrom(binary, first);
          writeTo(binary, first);
          binary.fields(writers, row.block, row.start, row.end);
        }
      }
    },
  );

  copy(
    storedStatements,
    'stated_kind, bdate_to, bdate_from, stated_date, stated_sequence',
    ({ revision }) => revision.storedStatements.length,
    ({ revision, rows }, startRow) => {
      const noRow = sharedFields(
        run,
        table.columns.map(({ type }) => [type, null]),
      );
      revision.storedStatements.forEach(({ kind, from, to, date, sequence = null }, index) => {
        const leading = sharedFields(run, [...ofRun, ['text', kind], [businessTime, to]]);
        const rank = isDated(rows[0] as KeyedRow)
          ? undefined
          : sharedFields(run, [
              [businessTime, from],
              [businessTime, date],
              ['numeric', sequence],
            ]);
        for (const first of rows) {
          const row = rowAtIndex(first, index);
          const binary = startRow(row).append(leading);
          if (rank) binary.append(rank);
          else writeOwnRank(binary, row as DatedRow);
          if (kind === 'row') binary.fields(writers, row.block, row.start, row.end);
          else binary.append(noRow);
        }
      });
    },
  );
}

/** Writes the rows of a case. `startRow` writes a row's key and line, and gives the buffer for its other fields. */
type Write = (alike: AlikeKeys, startRow: (row: KeyedRow) => BinaryRows) => void;
