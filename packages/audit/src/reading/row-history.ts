import { type Database, type Fragment, identifier, RedError, type SqlTransaction, sql } from '@red/core';
import { checkInput, join, signalOption, timestampToIso } from '@red/core/internal';
import { z } from 'zod';
import { historyOf, keyColumns } from '../storage/tracked-table.js';
import type { TrackedRelation } from '../tracking/apply-tracking.js';
import type { TableName } from '../tracking/find-relation.js';
import { changesOf, type RowChange, type RowEntry } from './changes-of.js';
import { entriesOf } from './entries.js';
import { type Key, keyValues, rowOf } from './row-values.js';
import { withHistory } from './with-history.js';

export interface RowHistoryOptions {
  /** Gives only what happened under the table's present primary key, where it has had another. */
  readonly sinceKeyChange?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What each transaction did to the row with this key, oldest first. */
export async function rowHistory(
  db: Database,
  table: TableName,
  key: Key,
  options: RowHistoryOptions = {},
): Promise<RowChange[]> {
  const { sinceKeyChange, signal } = checkInput(
    z.strictObject({ sinceKeyChange: z.boolean().optional(), signal: signalOption }),
    options,
    'The options of rowHistory()',
  );
  return withHistory(db, table, { signal, allRows: false }, async (tx, found) => {
    const source = entriesOf(tx.db, found);
    const { entries, rows, row, keyList } = source;
    const ofKey = sql`(${keyList}) = (${keyValues(source, key)})`;
    // One statement, so that the entries and the row are of one moment.
    const states = await tx.query(sql`
      with own as (select * from ${entries} as entry where ${ofKey}),
      ends as (
        select transaction, began, max(at) as last_write
        from ${entries} as entry
        where began = any(array(select began from own))
        group by transaction, began
      )
      select ${row}, step, position, transaction || ' ' || began as transaction, last_write, operation, gain,
             role, user_name, batch
      from own join ends using (transaction, began)
      union all
      select ${row}, null, null, null, null, null, null, null, null, null from ${rows} as live where ${ofKey}
      order by step, position`);
    const current = states.find(({ step }) => step === null);
    const written = states
      .filter((state) => state !== current)
      .map((state) => ({
        transaction: state.transaction as string,
        operation: state.operation as RowEntry['operation'],
        gain: Number(state.gain),
        step: BigInt(state.step as string),
        at: timestampToIso(state.last_write as string),
        role: state.role as string,
        user: (state.user_name ?? state.role) as string,
        batch: state.batch === null ? undefined : Number(state.batch),
        row: rowOf(source, state, found.relation.virtual),
      }));
    if (!current && endsWithRow(written))
      throw outsideHistory(
        found,
        'the row has left it unrecorded, as when a partition is dropped',
        'Its entries are still in the history table',
      );
    const changes = changesOf(
      written,
      current && rowOf(source, current, found.relation.virtual),
      source.columns,
    );
    if (!sinceKeyChange && (await mayPrecedeKey(tx, found, keyValues(source, key), changes[0])))
      throw outsideHistory(
        found,
        'the row may have changed under an earlier primary key',
        'Pass sinceKeyChange: true for what came after',
      );
    return changes;
  });
}

/** One statement can delete and insert a key, in no telling order. */
function endsWithRow(written: readonly RowEntry[]): boolean {
  const last = written.filter(({ transaction }) => transaction === written.at(-1)?.transaction);
  const gain = last.reduce((sum, entry) => sum + entry.gain, 0);
  return gain > 0 || (last.length > 0 && last.every((entry) => entry.gain === 0));
}

/** Entries under an earlier key can be this row's, unless it began later and none of them has its values. */
async function mayPrecedeKey(
  tx: SqlTransaction,
  { tracked }: TrackedRelation,
  key: Fragment,
  first: RowChange | undefined,
): Promise<boolean> {
  // The first key of a table starts at step 1, before any entry.
  if (BigInt(tracked.firstStep) <= 1n) return false;
  const columns = join(keyColumns(tracked).map(({ historyName }) => identifier(historyName)));
  const isOwn = first?.operation === 'insert' ? sql`(${columns}) = (${key})` : sql`true`;
  const earlier = await tx.query(
    sql`select from ${historyOf(tx.db, tracked)} where history_step < ${tracked.firstStep} and ${isOwn} limit 1`,
  );
  return earlier.length > 0;
}

function outsideHistory({ relation }: TrackedRelation, reason: string, advice: string): RedError {
  return new RedError(
    'OUTSIDE_HISTORY',
    `The history of ${relation.label} cannot tell: ${reason}. ${advice}.`,
    {
      details: { table: relation.label },
    },
  );
}
