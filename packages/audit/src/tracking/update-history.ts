import { type SqlTransaction, sql } from '@red/core';
import { raw } from '@red/core/internal';
import { alignHistory } from '../alterations/align-history.js';
import { withAlterations } from '../alterations/alteration-times.js';
import { hasRewrittenKey } from '../alterations/rewritten-key.js';
import { hasUnrecordedRows, type UnseenChanges } from '../alterations/unseen-changes.js';
import { historyArguments } from '../capture/capture-function.js';
import type { HistoryColumn } from '../model/match-columns.js';
import { indexActivity, indexKey } from '../storage/history-indexes.js';
import { createHistoryTable } from '../storage/history-table.js';
import { adm, stepSequence } from '../storage/names.js';
import { queryText } from '../storage/query-value.js';
import type { Relation } from '../storage/relation.js';
import { historyOf, keyColumns, type Tracked, type TrackedRelation } from '../storage/tracked-table.js';

/** Creates or adapts the history table, and updates the periods that it covers. Hold the table's lock. */
export async function updateHistory(
  tx: SqlTransaction,
  relation: Relation,
  before: Tracked,
  wanted: Tracked,
  unseen: UnseenChanges,
): Promise<Tracked> {
  if (before.historyName === null) tx.lock('history names');
  const named = { ...wanted, historyName: before.historyName ?? (await createHistoryTable(tx, relation)) };
  const history = historyOf(tx.db, named);
  if (before.historyName === null) await indexActivity(tx, named.id, history);
  const { columns: aligned, hasNewKey } = await alignHistory(tx, history, before.columns, relation);
  const columns: HistoryColumn[] = [];
  for (const column of aligned) columns.push(await withAlterations(tx, before, column, unseen));
  const tracked = { ...named, columns };
  const found = { relation, tracked };
  const record = adm(tx.db, 'tracked_table');
  const setPeriods = (periods: string): Promise<unknown> =>
    tx.query(sql`update ${record} set periods = ${raw(periods)} where id = ${tracked.id}`);
  const fromNow = 'tstzmultirange(tstzrange(clock_timestamp(), null))';

  if (hasNewKey || (await hasRewrittenKey(tx, found, before))) {
    // Entries under another key cannot be matched with the rows, so the readable history starts now.
    const key = keyColumns(tracked).map(({ historyName }) => historyName);
    if (key.length > 0) await indexKey(tx, tracked.id, history, key);
    await setPeriods(tracked.hasHistory ? fromNow : "'{}'");
    const firstStep = await queryText(tx, sql`select coalesce(max(history_step), 0) + 1 from ${history}`);
    return { ...tracked, firstStep };
  }
  // Nothing records when a partition came or went, or which rows it had. So here too history starts now.
  if (before.hasHistory && (unseen.rowsMoved || (await hasUnrecordedRows(tx, found, unseen.now))))
    await setPeriods(fromNow);
  if (tracked.hasHistory && !before.hasHistory) {
    await recordAllRows(tx, found, 'track');
    await setPeriods(`periods + ${fromNow}`);
  } else if (!tracked.hasHistory) {
    await setPeriods(`periods - ${fromNow}`);
    await recordAllRows(tx, found, 'untrack');
  }
  return tracked;
}

/**
 * Records every row when history is paused or resumed. The past is read backwards from the table's present rows, so the
 * reader must know the rows at both ends of the gap.
 */
async function recordAllRows(
  tx: SqlTransaction,
  { relation: { oid, label }, tracked }: TrackedRelation,
  operation: 'track' | 'untrack',
): Promise<void> {
  const [written] = await tx.query(sql`
    select ${adm(tx.db, 'capture_statement')}(
      ${oid}::regclass, ${historyArguments(tx, { ...tracked, hasHistory: true })}, ${operation},
      ${operation === 'untrack' ? label : null}, ${operation === 'track' ? label : null},
      nextval(${stepSequence(tx.db)})::text, 'null', null) as statement`);
  await tx.script(sql`set local row_security = off; ${raw(written?.statement as string)}`);
}
