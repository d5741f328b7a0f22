import { type Database, type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import {
  type Advice,
  advise,
  checkInput,
  join,
  remedy,
  signalOption,
  type TextRow,
  timestampToIso,
} from '@red/core/internal';
import { z } from 'zod';
import { changesOf, type RowChange, type RowEntry } from '../model/row-changes.js';
import { type Key, type Row, rowOf } from '../model/row-values.js';
import { entriesOf, keyValues } from '../storage/entries.js';
import { type TableName, tableError } from '../storage/relation.js';
import { historyOf, keyColumns, type TrackedRelation } from '../storage/tracked-table.js';
import { withHistory } from './with-history.js';

/** The options of `rowHistory`. */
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
  const schema = z.strictObject({ sinceKeyChange: z.boolean().optional(), signal: signalOption });
  const { sinceKeyChange, signal } = checkInput(schema, options, 'The options of rowHistory()');
  return withHistory(db, table, { signal, allRows: false }, async (tx, found) => {
    const source = entriesOf(tx.db, found);
    const { entries, rows, row, keyList } = source;
    const decode = (texts: TextRow): Row => rowOf(source.columns, texts, found.relation.virtual);
    const ofKey = sql`(${keyList}) = (${keyValues(source, key)})`;
    // One statement, so that the entries and the present row come from the same snapshot.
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
        row: decode(state),
      }));
    const { label } = found.relation;
    const cannotTell = (reason: string, advice: string | Advice): Error =>
      tableError('OUTSIDE_HISTORY', label, `The history of ${label} cannot tell: ${reason}`, advice);
    if (!current && endsWithRow(written)) {
      const reason = 'the row has left it unrecorded, as when a partition is dropped';
      throw cannotTell(reason, 'Its entries are still in the history table');
    }
    const changes = changesOf(written, current && decode(current), source.columns);
    if (!sinceKeyChange && (await mayPrecedeKey(tx, found, keyValues(source, key), changes[0]))) {
      const advice = advise`Pass ${remedy.callOption('rowHistory', 'sinceKeyChange', true)} for what came after`;
      throw cannotTell('the row may have changed under an earlier primary key', advice);
    }
    return changes;
  });
}

/** Whether the last transaction left a row. It sums the gains, as a statement's entries can be in any order. */
function endsWithRow(written: readonly RowEntry[]): boolean {
  const last = written.filter(({ transaction }) => transaction === written.at(-1)?.transaction);
  const gain = last.reduce((sum, entry) => sum + entry.gain, 0);
  return gain > 0 || (last.length > 0 && last.every((entry) => entry.gain === 0));
}

/**
 * Whether entries under an earlier primary key may belong to this row. They do not if the row was inserted after the
 * change of key, and none of them has its key values.
 */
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
  const earlier = sql`select from ${historyOf(tx.db, tracked)} where history_step < ${tracked.firstStep}`;
  return (await tx.query(sql`${earlier} and ${isOwn} limit 1`)).length > 0;
}
