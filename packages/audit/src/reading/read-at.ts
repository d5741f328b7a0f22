import { type Database, RedError, type SqlTransaction, sql } from '@red/core';
import {
  checkInput,
  isReplica,
  pastInstant,
  signalOption,
  timestampToIso,
  withLiterals,
} from '@red/core/internal';
import { z } from 'zod';
import { pastRow } from '../model/past-row.js';
import { type Key, type Row, rowOf } from '../model/row-values.js';
import { openAudit } from '../open-audit.js';
import { entriesOf, keyValues, rowsBefore } from '../storage/entries.js';
import { adm } from '../storage/names.js';
import { type TableName, tableError } from '../storage/relation.js';
import type { TrackedRelation } from '../storage/tracked-table.js';
import { instantOption } from './instant-option.js';
import { withHistory } from './with-history.js';

/** The options of `readAt`. */
export interface ReadAtOptions {
  readonly limit?: number | undefined;
  /** The key of the last row of the page before. */
  readonly after?: Key | undefined;
  readonly signal?: AbortSignal | undefined;
}

const requestSchema = z.strictObject({
  instant: instantOption,
  limit: z.int().positive().optional(),
  after: z.custom<Key>().optional(),
  signal: signalOption,
});

/**
 * A table's rows at an instant, in key order. A transaction counts, whole, from its last write to the table. A row
 * lacks a column whose value an ALTER TABLE may have replaced since.
 */
export async function readAt(
  db: Database,
  table: TableName,
  at: Date | string,
  options: ReadAtOptions = {},
): Promise<Row[]> {
  const request = { ...options, instant: at };
  const { instant, limit, after, signal } = checkInput(requestSchema, request, 'The read');
  return withHistory(db, table, { signal, allRows: true }, async (tx, found) => {
    await refuseUncovered(tx, found, instant);
    const source = entriesOf(tx.db, found);
    const { columns, entries, rows, row, keyList } = source;
    const onPage = after ? sql`(${keyList}) > (${keyValues(source, after)})` : sql`true`;
    const later = sql`(
      select * from ${entries} as entry
      where (transaction, began) in (select transaction, began from recent) and ${onPage})`;
    const past = await tx.query(sql`
      with recent as (select transaction, began, step from ${entries} as entry where at > ${instant}::timestamptz)
      select ${row}, step, (select min(step) from recent) as next_step
      from ${rowsBefore(source, later, sql`(select * from ${rows} as live where ${onPage})`)} as past
      where existed
      order by ${keyList}
      limit ${limit ?? null}`);
    const unconfirmed = await tx.query<{ step: string }>(sql`
      select step from ${adm(tx.db, 'tracked_column')}, jsonb_each_text(altered_before) as altered (step, instant)
      where tracked = ${found.tracked.id} and instant::timestamptz > ${instant}::timestamptz`);
    const stepOf = (text: string | null | undefined): bigint | undefined => (text ? BigInt(text) : undefined);
    const moment = {
      nextStep: stepOf(past[0]?.next_step),
      unconfirmed: new Set(unconfirmed.map(({ step }) => step)),
    };
    const { virtual } = found.relation;
    return past.map((texts) => pastRow(rowOf(columns, texts, virtual), columns, moment, stepOf(texts.step)));
  });
}

async function refuseUncovered(tx: SqlTransaction, found: TrackedRelation, instant: string): Promise<void> {
  const { label } = found.relation;
  const [gap] = await tx.query(sql`
    select periods from ${adm(tx.db, 'tracked_table')}
    where id = ${found.tracked.id} and not periods @> ${instant}::timestamptz`);
  if (!gap) return;
  const problem = `The history of ${label} does not cover ${timestampToIso(instant)}`;
  throw tableError('OUTSIDE_HISTORY', label, problem, `Choose an instant in ${gap.periods}`);
}

/** The database's clock, as an instant that lies after every finished write and before every later one. */
export async function currentInstant(db: Database): Promise<string> {
  const [clock] = await (await openAudit(db)).transaction(async (tx) => {
    const [session] = await tx.query(sql`
      select has_table_privilege(${withLiterals(adm(tx.db, 'tracked_table'))}, 'update')
             and has_function_privilege(to_regproc(${withLiterals(adm(tx.db, 'note_alterations'))}), 'execute')
             and not current_setting('transaction_read_only')::boolean as writes`);
    // This tells a later read at this instant which ALTER TABLE statements came before it.
    if (session?.writes === 't') await tx.query(sql`select ${adm(tx.db, 'note_alterations')}(null)`);
    // `pastInstant` also works on the embedded engine, whose clock counts whole milliseconds.
    return tx.query(sql`select ${pastInstant} as instant, ${isReplica(tx.db)} as replica`);
  });
  if (clock?.replica === 't') {
    throw new RedError(
      'KNOWN_AT_UNSETTLED',
      'A replica cannot tell which writes are still on their way to it, so it has no such instant. Ask the primary.',
    );
  }
  return timestampToIso(clock?.instant as string);
}
