import { isDeepStrictEqual } from 'node:util';
import { type SqlTransaction, sql } from '@red/core';
import { raw, withLiterals } from '@red/core/internal';
import { findUnseenChanges, hasUnrecordedRows, snapshotToStore } from '../alterations/unseen-changes.js';
import { captureName, installTriggers, stampName, truncateTrigger } from '../capture/install-triggers.js';
import { stampBody } from '../capture/stamp-function.js';
import { defaultFieldNames, followRenames, withFieldOptions } from '../model/field-names.js';
import { addAuditFields } from '../storage/audit-fields.js';
import { adm } from '../storage/names.js';
import { type Relation, readRelation } from '../storage/relation.js';
import {
  type CatalogSnapshot,
  keyNames,
  readTracked,
  saveTracked,
  type Tracked,
  type TrackedRelation,
} from '../storage/tracked-table.js';
import { noteAttribution } from './note-attribution.js';
import {
  type FieldColumns,
  refuseIfNoLongerTrackable,
  refuseUntrackable,
  type TrackingChoice,
} from './refuse-untrackable.js';
import { updateHistory } from './update-history.js';

/**
 * The catalog's present snapshot, if the history table matches the table and all unseen changes are recorded.
 * `searchRows` also looks for rows that came or went with a partition, which reads the table.
 */
export async function snapshotIfAligned(
  tx: SqlTransaction,
  found: TrackedRelation,
  searchRows: boolean,
): Promise<CatalogSnapshot | undefined> {
  const { relation, tracked } = found;
  if (!isDeepStrictEqual(tracked.shape, relation.columns)) return undefined;
  if (tracked.hasHistory && !isDeepStrictEqual(keyNames(tracked), relation.key)) return undefined;
  const { now, rewritten, rowsMoved } = await findUnseenChanges(tx, found);
  if (rewritten.length > 0 || rowsMoved) return undefined;
  return searchRows && (await hasUnrecordedRows(tx, found, now)) ? undefined : now;
}

/**
 * Installs the chosen parts of tracking. Without a choice, it adapts the parts that the table has to its present
 * columns. If everything is up to date, it takes no lock.
 */
export async function applyTracking(
  tx: SqlTransaction,
  oid: string,
  choice?: TrackingChoice,
): Promise<TrackedRelation> {
  const found = { relation: await readRelation(tx, oid), tracked: await readTracked(tx, oid) };
  const wanted = choice ?? (found.tracked as Tracked);
  if (found.tracked && (await isUpToDate(tx, found as TrackedRelation, wanted, choice !== undefined)))
    return found as TrackedRelation;
  if (!choice) await refuseIfNoLongerTrackable(tx, found.relation, wanted);
  refuseUntrackable(tx.db, found.relation, wanted, fieldColumns(found.relation, found.tracked, choice));

  tx.limitLockWaits();
  // Lock the table before its record, in the same order as a writer or an undo, to avoid a deadlock.
  tx.script(sql`lock table ${raw(found.relation.label)} in access exclusive mode`);
  tx.query(
    sql`insert into ${adm(tx.db, 'tracked_table')} (relation) values (${oid}::oid) on conflict do nothing`,
  );
  const before = (await readTracked(tx, oid)) as Tracked;
  const { hasFields, hasHistory } = choice ?? before;
  const locked = await readRelation(tx, oid);
  const fieldNames = fieldColumns(locked, before, choice).wanted;
  if (hasFields) await addAuditFields(tx, locked, fieldNames);
  const relation = await readRelation(tx, oid);

  const ownsFields = before.ownsFields || hasFields;
  let tracked: Tracked = {
    ...before,
    hasFields,
    ownsFields,
    fieldNames,
    hasHistory,
    shape: relation.columns,
  };
  const unseen = await findUnseenChanges(tx, { relation, tracked: before });
  if (hasHistory || before.hasHistory) tracked = await updateHistory(tx, relation, before, tracked, unseen);
  tracked = { ...tracked, snapshot: await snapshotToStore(tx, relation, unseen.now) };
  await saveTracked(tx, tracked);
  await installTriggers(tx, { relation, tracked });
  await noteAttribution(tx, before, { relation, tracked });
  return { relation, tracked };
}

function fieldColumns(
  relation: Relation,
  tracked: Tracked | undefined,
  choice?: TrackingChoice,
): FieldColumns {
  const owned = tracked?.ownsFields
    ? followRenames(tracked.fieldNames, tracked.shape ?? [], relation.columns)
    : undefined;
  return { owned: owned ?? {}, wanted: withFieldOptions(owned ?? defaultFieldNames, choice?.fieldOptions) };
}

/** Whether the stamp function fits. Besides the fields' names, it depends on which of them may be NULL. */
async function hasWantedStamp(
  tx: SqlTransaction,
  { relation, tracked }: TrackedRelation,
  wanted: TrackingChoice,
): Promise<boolean> {
  const body = stampBody(tx.db, relation, fieldColumns(relation, tracked, wanted).wanted);
  const stamp = withLiterals(adm(tx.db, stampName(tracked.id)));
  return (
    (await tx.query(sql`select from pg_proc where oid = to_regproc(${stamp}) and prosrc = ${body}`)).length >
    0
  );
}

async function isUpToDate(
  tx: SqlTransaction,
  found: TrackedRelation,
  wanted: TrackingChoice,
  isAsked: boolean,
): Promise<boolean> {
  const { relation, tracked } = found;
  if (tracked.hasFields !== wanted.hasFields || tracked.hasHistory !== wanted.hasHistory) return false;
  if (!tracked.hasFields && !tracked.hasHistory) return true;
  if (isAsked && tracked.hasFields && !(await hasWantedStamp(tx, found, wanted))) return false;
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
  const now = hasTriggers ? await snapshotIfAligned(tx, found, true) : undefined;
  if (!now) return false;
  // Renew the snapshot. Otherwise today's SET NOT NULL and next month's VACUUM FULL would look like one rewrite.
  const { files, alteredBy } = tracked.snapshot ?? {};
  const isOld = !isDeepStrictEqual([now.files, now.alteredBy], [files, alteredBy]);
  if (!isAsked || !(isOld || relation.partitioned)) return true;
  const stored = JSON.stringify(await snapshotToStore(tx, relation, now));
  await tx.query(sql`update ${adm(tx.db, 'tracked_table')} set traces = ${stored} where id = ${tracked.id}`);
  return true;
}
