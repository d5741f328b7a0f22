import type { Transaction } from '@red/core';
import { foldName, readValue } from '@red/core/internal';
import { forgetUnmatchedOfRuns } from '@red/registry/internal';
import { removeRejects, storedRejects } from '../../history/stored-rejects.js';
import type { Horizon } from '../../model/records/privacy-records.js';
import type { ControlRecord, RejectRecord } from '../../model/records/records.js';
import { placesInHeader } from '../../model/table/column-names.js';
import { fieldFormats } from '../../model/table/field-formats.js';
import { flatFieldsOf } from '../../model/table/nested-names.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { storageOf } from '../../store/storage-of.js';
import { findHeldKeys, hasLegalHold } from '../holds/held-keys.js';
import { forgetUnmatchedCodes, valuesOfReject } from '../text/unmatched-codes.js';

/** The committed runs that have rejects, of which some may have expired. */
export async function runsWithOldRejects(
  tx: Transaction,
  { table, ownValidity }: RowLayout,
  { business, technical }: Horizon,
): Promise<ControlRecord[]> {
  const { rejects, control } = storageOf(tx).table(table);
  const records = await control.list({ runs: [...(await rejects.byRun()).keys()] });
  return records.filter(
    ({ date, stamp, reading }) => date < business || stamp <= technical || reading?.dateColumn || ownValidity,
  );
}

/**
 * Removes a run's expired rejects, with their staged text and unmatched codes, and counts them. Hold the table's lock.
 * `wasUnstaged` says that the run's rejects without any owner were counted already, with its staged records.
 */
export async function expireRejects(
  tx: Transaction,
  layout: RowLayout,
  horizon: Horizon,
  record: ControlRecord,
  { wasUnstaged, dryRun }: { readonly wasUnstaged: boolean; readonly dryRun: boolean },
): Promise<number> {
  const stores = storageOf(tx).table(layout.table);
  const held = (await findHeldKeys(tx)).get(layout.table.name);
  const hasHold = await hasLegalHold(tx, layout.table.name);
  function isKept({ bsk, mentions }: RejectRecord): boolean {
    // A reject that mentions a parent may be the only trace of its key, which is then not among the held keys.
    if (hasHold && mentions.length > 0) return true;
    return bsk === undefined ? wasUnstaged && mentions.length === 0 : !!held?.has(bsk);
  }
  const all = await storedRejects({ stores }, record.run);
  const due = all.filter((reject) => hasExpired(layout, horizon, record, reject) && !isKept(reject));
  if (dryRun || due.length === 0) return due.length;
  removeRejects(stores, due);
  if (due.length === all.length) await forgetUnmatchedOfRuns(tx, [record.run]);
  else await forgetUnmatchedCodes(tx, layout.table.columns, due.flatMap(valuesOfReject));
  return due.length;
}

/** A reject expires when it is too old to be replayed. One that was replayed or reversed also expires with its run. */
function hasExpired(
  layout: RowLayout,
  { business, technical }: Horizon,
  record: ControlRecord,
  reject: RejectRecord,
): boolean {
  const isSettled = reject.replayedBy !== undefined || record.reversedBy !== undefined;
  if (record.date < business || (isSettled && record.stamp <= technical)) return true;
  const own = ownTime(layout, record, reject);
  return own !== undefined && (layout.ownValidity ? own <= business : own < business);
}

/** The record's own date, or the end of its own validity, where that can be read. */
function ownTime({ table }: RowLayout, { reading }: ControlRecord, reject: RejectRecord): string | undefined {
  const name = table.validity?.to ?? reading?.dateColumn;
  if (name === undefined || reject.code === 'FIELD_COUNT') return undefined;
  const fields = flatFieldsOf(table, reject, [name]);
  const header = fields.map(([field]) => field);
  const named = header.findIndex((field) => foldName(field) === foldName(name));
  const column = table.columns.findIndex((each) => each.name === name);
  const place = named >= 0 ? named : placesInHeader(table, reject.domain, header)[column];
  const valueFormat = fieldFormats(table, reject, header, reading?.spelling ?? {})(place ?? -1);
  const moment = readValue(table.businessTime, fields[place ?? -1]?.[1], valueFormat);
  return typeof moment === 'string' ? moment : undefined;
}
