import { isDeepStrictEqual } from 'node:util';
import { identifier, type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { historyArguments } from '../capture/capture-function.js';
import { captureName, installTriggers, stampName, truncateTrigger } from '../capture/install-triggers.js';
import { alignHistory } from '../columns/align-history.js';
import { createHistoryTable, indexByKey } from '../storage/history-table.js';
import { adm } from '../storage/names.js';
import {
  historyOf,
  keyColumns,
  readTracked,
  saveTracked,
  type Traces,
  type Tracked,
} from '../storage/tracked-table.js';
import { withAlterationTimes } from './alteration-times.js';
import { addAuditFields } from './audit-fields.js';
import { type Relation, readRelation } from './find-relation.js';
import { type Halves, refuseOutOfReach, refuseUntrackable } from './refuse-untrackable.js';
import { hasRewrittenKey } from './rewritten-key.js';
import {
  findUnseenChanges,
  hasUnrecordedRows,
  tracesToKeep,
  type UnseenChanges,
  withRewrites,
} from './unseen-changes.js';

export interface TrackedRelation {
  readonly relation: Relation;
  readonly tracked: Tracked;
}

/** Whether the history and the triggers were made for the table as it is now. */
function fitsTable({ relation, tracked }: TrackedRelation): boolean {
  const key = keyColumns(tracked).map(({ name }) => name);
  return (
    isDeepStrictEqual(tracked.shape, relation.columns) &&
    (!tracked.hasHistory || isDeepStrictEqual(key, relation.key))
  );
}

/** The catalog's present traces, if the history fits the table and no change behind the triggers is yet to be noted. */
export async function tracesIfInLine(
  tx: SqlTransaction,
  found: TrackedRelation,
  searchRows: boolean,
): Promise<Traces | undefined> {
  if (!fitsTable(found)) return undefined;
  const { now, rewritten, rowsMoved } = await findUnseenChanges(tx, found);
  if (rewritten.length > 0 || rowsMoved) return undefined;
  return searchRows && (await hasUnrecordedRows(tx, found, now)) ? undefined : now;
}

/** Brings a table to the wanted halves, or to those that it has. Where nothing is to be done, it takes no lock. */
export async function applyTracking(
  tx: SqlTransaction,
  oid: string,
  halves?: Halves,
): Promise<TrackedRelation> {
  const found = { relation: await readRelation(tx, oid), tracked: await readTracked(tx, oid) };
  const wanted = halves ?? (found.tracked as Tracked);
  if (found.tracked && (await isSettled(tx, found as TrackedRelation, wanted, halves !== undefined)))
    return found as TrackedRelation;
  if (!halves) await refuseOutOfReach(tx, found.relation, wanted);
  refuseUntrackable(tx.db, found.relation, wanted, found.tracked?.ownsFields ?? false);

  tx.limitLockWaits();
  // The table comes first, as it does for a writer or an undo that holds it already.
  tx.script(sql`lock table ${raw(found.relation.label)} in access exclusive mode`);
  tx.query(
    sql`insert into ${adm(tx.db, 'tracked_table')} (relation) values (${oid}::oid) on conflict do nothing`,
  );
  const before = (await readTracked(tx, oid)) as Tracked;
  const { hasFields, hasHistory } = halves ?? before;
  if (hasFields) await addAuditFields(tx, found.relation);
  const relation = await readRelation(tx, oid);

  let tracked: Tracked = {
    ...before,
    hasFields,
    ownsFields: before.ownsFields || hasFields,
    hasHistory,
    shape: relation.columns,
  };
  const unseen = await findUnseenChanges(tx, { relation, tracked: before });
  if (hasHistory || before.hasHistory) tracked = await updateHistory(tx, relation, before, tracked, unseen);
  tracked = { ...tracked, traces: await tracesToKeep(tx, relation, unseen.now) };
  await saveTracked(tx, tracked);
  await installTriggers(tx, relation, tracked);
  return { relation, tracked };
}

async function isSettled(
  tx: SqlTransaction,
  found: TrackedRelation,
  wanted: Halves,
  renewTraces: boolean,
): Promise<boolean> {
  const { relation, tracked } = found;
  if (tracked.hasFields !== wanted.hasFields || tracked.hasHistory !== wanted.hasHistory) return false;
  if (!tracked.hasFields && !tracked.hasHistory) return true;
  const functions = [captureName, stampName].map((name) => withLiterals(adm(tx.db, name(tracked.id))));
  const [triggers] = await tx.query(sql`
    select count(*) filter (where tgname = ${truncateTrigger}) as truncating,
           count(*) filter (where tgname <> ${truncateTrigger} and tgrelid = ${relation.oid}::oid) as writing
    from pg_trigger
    where tgfoid in (select to_regproc(name) from unnest(${functions}::text[]) as name)
      and tgrelid = any(${[relation.label, ...relation.partitions]}::regclass[])
      and tgenabled <> 'D' and tgname not like 'red\\_needs%'`);
  const hasTriggers =
    Number(triggers?.truncating) === relation.partitions.length + 1 &&
    Number(triggers?.writing) === (relation.partitioned ? 1 : 3) + Number(tracked.hasFields);
  const now = hasTriggers ? await tracesIfInLine(tx, found, true) : undefined;
  if (!now) return false;
  // Otherwise today's SET NOT NULL and next month's VACUUM FULL would add up to a rewrite.
  const areOld = !isDeepStrictEqual(
    [now.files, now.alteredBy],
    [tracked.traces?.files, tracked.traces?.alteredBy],
  );
  if (renewTraces && (areOld || relation.partitioned)) {
    const traces = JSON.stringify(await tracesToKeep(tx, relation, now));
    await tx.query(
      sql`update ${adm(tx.db, 'tracked_table')} set traces = ${traces} where id = ${tracked.id}`,
    );
  }
  return true;
}

async function updateHistory(
  tx: SqlTransaction,
  relation: Relation,
  before: Tracked,
  wanted: Tracked,
  unseen: UnseenChanges,
): Promise<Tracked> {
  if (before.historyName === null) tx.lock('history names');
  const named = { ...wanted, historyName: before.historyName ?? (await createHistoryTable(tx, relation)) };
  const history = historyOf(tx.db, named);
  const { columns, hasNewKey } = await alignHistory(tx, {
    history,
    kept: before.columns,
    live: relation.columns,
    key: relation.key,
  });
  const noted = await withRewrites(tx, before, columns, unseen);
  const tracked = { ...named, columns: await withAlterationTimes(tx, before, noted, unseen) };
  const setPeriods = (periods: string): Promise<unknown> =>
    tx.query(
      sql`update ${adm(tx.db, 'tracked_table')} set periods = ${raw(periods)} where id = ${tracked.id}`,
    );
  const fromNow = 'tstzmultirange(tstzrange(clock_timestamp(), null))';

  if (hasNewKey || (await hasRewrittenKey(tx, { relation, tracked }, before))) {
    // Entries that were written under another key cannot be matched with the rows, so reading starts afresh.
    const key = keyColumns(tracked).map(({ historyName }) => identifier(historyName));
    if (key.length > 0) await indexByKey(tx, tracked.id, history, key);
    await setPeriods(tracked.hasHistory ? fromNow : "'{}'");
    const [last] = await tx.query(sql`select coalesce(max(history_step), 0) + 1 as step from ${history}`);
    return { ...tracked, firstStep: last?.step as string };
  }
  // Nothing tells when a partition came or went, or which rows it had.
  if (
    before.hasHistory &&
    (unseen.rowsMoved || (await hasUnrecordedRows(tx, { relation, tracked }, unseen.now)))
  )
    await setPeriods(fromNow);
  if (tracked.hasHistory && !before.hasHistory) {
    await recordAllRows(tx, relation, tracked, 'track');
    await setPeriods(`periods + ${fromNow}`);
  } else if (!tracked.hasHistory) {
    await setPeriods(`periods - ${fromNow}`);
    await recordAllRows(tx, relation, tracked, 'untrack');
  }
  return tracked;
}

/** The past is read backwards from the table, so it needs the rows as they were when the triggers went or came. */
async function recordAllRows(
  tx: SqlTransaction,
  { oid, label }: Relation,
  tracked: Tracked,
  operation: 'track' | 'untrack',
): Promise<void> {
  const [written] = await tx.query(sql`
    select ${adm(tx.db, 'capture_statement')}(
      ${oid}::regclass, ${historyArguments(tx, { ...tracked, hasHistory: true })}, ${operation},
      ${operation === 'untrack' ? label : null}, ${operation === 'track' ? label : null},
      nextval(${withLiterals(adm(tx.db, 'history_step'))})::text, 'null', null) as statement`);
  await tx.script(sql`set local row_security = off; ${raw(written?.statement as string)}`);
}
