import {
  checkInput,
  codecs,
  type Database,
  isReplica,
  pastInstant,
  RedError,
  type SqlTransaction,
  signalOption,
  sql,
  timestampToIso,
} from '@red/core';
import { z } from 'zod';
import { openAudit } from '../open-audit.js';
import { adm } from '../storage/names.js';
import type { TrackedRelation } from '../tracking/apply-tracking.js';
import type { TableName } from '../tracking/find-relation.js';
import { entriesOf, rowsBefore } from './entries.js';
import { type Key, keyValues, type Row, rowOf } from './row-values.js';
import { withHistory } from './with-history.js';

export interface ReadAtOptions {
  readonly limit?: number | undefined;
  /** The key of the last row of the page before. */
  readonly after?: Key | undefined;
  readonly signal?: AbortSignal | undefined;
}

const requestSchema = z.strictObject({
  instant: z
    .union([z.date().transform((date) => date.toISOString()), z.string()])
    .transform((text) => codecs.timestamp.parse(text, {}))
    .pipe(z.string('expected a Date or an ISO instant')),
  limit: z.int().positive().optional(),
  after: z.custom<Key>().optional(),
  signal: signalOption,
});

/** A table's rows at an instant, in key order. A transaction counts, whole, from its last write to the table. */
export async function readAt(
  db: Database,
  table: TableName,
  at: Date | string,
  options: ReadAtOptions = {},
): Promise<Row[]> {
  const { instant, limit, after, signal } = checkInput(
    requestSchema,
    { ...options, instant: at },
    'The read',
  );
  return withHistory(db, table, { signal, allRows: true }, async (tx, found) => {
    await refuseUncovered(tx, found, instant);
    const source = entriesOf(tx.db, found);
    const { entries, rows, row, keyList } = source;
    const onPage = after ? sql`(${keyList}) > (${keyValues(source, after)})` : sql`true`;
    const later = sql`(
      select * from ${entries} as entry
      where (transaction, began) in (select transaction, began from ${entries} as entry where at > ${instant}::timestamptz)
        and ${onPage})`;
    const past = await tx.query(sql`
      select ${row}
      from ${rowsBefore(source, later, sql`(select * from ${rows} as live where ${onPage})`)} as past
      where existed
      order by ${keyList}
      limit ${limit ?? null}`);
    return past.map((texts) => rowOf(source, texts));
  });
}

async function refuseUncovered(
  tx: SqlTransaction,
  { relation, tracked }: TrackedRelation,
  instant: string,
): Promise<void> {
  const [gap] = await tx.query(sql`
    select periods from ${adm(tx.db, 'tracked_table')}
    where id = ${tracked.id} and not periods @> ${instant}::timestamptz`);
  if (!gap) return;
  throw new RedError(
    'OUTSIDE_HISTORY',
    `The history of ${relation.label} does not cover ${timestampToIso(instant)}. Choose an instant in ${gap.periods}.`,
    { details: { table: relation.label } },
  );
}

/** The database's clock, as an instant that lies after every finished write and before every later one. */
export async function currentInstant(db: Database): Promise<string> {
  // The embedded engine's clock counts whole milliseconds.
  const [clock] = await (await openAudit(db)).transaction((tx) =>
    tx.query(sql`select ${pastInstant} as instant, ${isReplica(tx.db)} as replica`),
  );
  if (clock?.replica === 't') {
    throw new RedError(
      'KNOWN_AT_UNSETTLED',
      'A replica cannot tell which writes are still on their way to it, so it has no such instant. Ask the primary.',
    );
  }
  return timestampToIso(clock?.instant as string);
}
