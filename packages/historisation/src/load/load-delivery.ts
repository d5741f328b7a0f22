import { RedError, type Transaction } from '@red/core';
import { allowLateAwait } from '@red/core/internal';
import { heldRuns, runsToUnstage, unstageRuns } from '../history/expire-staging.js';
import { refuseEarlyDate } from '../history/horizon.js';
import type { KeyWriters } from '../history/key-writers.js';
import type { TableState } from '../model/records/privacy-records.js';
import type { ControlRecord, Counts } from '../model/records/records.js';
import type { RowLayout } from '../model/table/row-layout.js';
import type { LiveReading } from '../model/timeline/present-state.js';
import { screenRun } from '../privacy/erasure/screen-run.js';
import type { TableStores } from '../store/stores.js';
import type { EarlierArrival } from './arrival.js';
import { checkCorrectionShows } from './check-correction.js';
import { closeOutdatedRejects } from './close-rejects.js';
import { type CodeTranslation, openCodeTranslation } from './code-translation.js';
import { KeyMarks } from './fingerprints/key-marks.js';
import { openFingerprints } from './fingerprints/open-fingerprints.js';
import { HistoryWriter } from './history-writer.js';
import { judgeDelivery } from './judge-delivery.js';
import type { OpenLoad } from './open-load.js';
import { needsFingerprintInput } from './parse/fingerprint-input.js';
import { RecordReader } from './parse/record-reader.js';
import type { LoadPlan } from './plan/load-plan.js';
import { spareUncertainKeys } from './ragged-keys.js';
import { RecordLedger } from './record-ledger.js';
import { type Entry, RecordWriter } from './record-writer.js';
import { revisitScatteredKeys } from './revisit-keys.js';
import { type Scan, scanDelivery } from './scan-delivery.js';
import { openEntryScreen } from './screen-entries.js';
import type { KeptReject } from './staging-writer.js';
import { hasUntrackedReference } from './unlinked-mentions.js';

export interface DeliveryLoad extends OpenLoad, EarlierArrival {
  readonly stamp: string;
  readonly isFirstRun: boolean;
  readonly state: TableState;
  readonly layout: RowLayout;
  readonly stores: TableStores;
  readonly keys: KeyWriters;
  readonly signal: AbortSignal | undefined;
}

export interface LoadOutcome {
  readonly counts: Counts;
  /** Why the delivery is held, or would be without `force`. */
  readonly reasons: readonly string[];
  readonly rejects: readonly KeptReject[];
  readonly codes: CodeTranslation;
  /** Unset where the delivery is held. The transaction must then be rolled back. */
  readonly record?: ControlRecord;
}

/** Takes one delivery into history, within a transaction that holds the table's lock. */
export async function loadDelivery(tx: Transaction, load: DeliveryLoad): Promise<LoadOutcome> {
  const { plan, layout, stores, extract } = load;
  refuseEarlyDate(layout, load.state.horizon, plan.date, 'Nothing can be loaded for');
  // Asked for now, so that they need no round trip of their own.
  const expired = allowLateAwait(runsToUnstage(layout.table, stores, load.stamp));
  const held = allowLateAwait(stores.staging.openHeldRuns());
  const codes = await openCodeTranslation(tx, layout.table, plan);
  let erased: Entry | undefined;
  const scan = await prepareScan(tx, load, codes, (entry) => {
    erased = entry;
    if (entry.problem) codes.discard(extract.fields(entry.text));
  });

  const recognised = await scanDelivery(scan);
  codes.stopCounting();
  if (load.isFirstRun && !(await stores.history.hasIndexes())) stores.history.buildIndexes();
  await revisitScatteredKeys(scan);
  await spareUncertainKeys(scan);

  const read = scan.ledger.counts(load.comparison?.unchanged);
  const rejects = scan.records.keptRejects;
  if (plan.fixed && rejects[0]) throw rowRefused(plan, rejects[0]);
  const { reasons, ended } = await judgeDelivery(scan, load, read, recognised);
  if (reasons.length > 0 && !plan.force) return { counts: read, reasons, rejects, codes };

  const counts = { ...read, deleted: read.deleted + ended };
  const { dateColumn, sequenceColumn, deleted } = plan;
  const { header, valueFormat } = extract;
  const advanced = await load.resumed?.advance(stores, layout.table);
  const record: ControlRecord = {
    run: load.run.id,
    group: load.run.group,
    mode: plan.mode,
    domain: plan.domain,
    date: plan.date,
    stamp: load.stamp,
    arrival: load.arrival,
    definitionVersion: layout.table.version,
    counts,
    missing: ended,
    staged: true,
    fileName: plan.source.fileName,
    reading: {
      header,
      spelling: valueFormat,
      transformed: plan.transform !== undefined,
      resumption: advanced?.resumption,
      completesFull: plan.completesFull || undefined,
      finalLineEnd: extract.hasFinalLineEnd?.(),
      dateColumn,
      sequenceColumn,
      deleted,
    },
    cursor: advanced?.cursor,
    forced: reasons.join(', and ') || undefined,
    author: plan.labels.user,
    reason: erased ? undefined : plan.fixed?.reason,
  };
  await closeOutdatedRejects(tx, scan, load.attempts, await held);
  await expireStaging(stores, await expired);
  stores.control.add(await screenRun(tx, load.state, record), scan.history.touched());
  if (plan.fixed) await checkCorrectionShows(load, erased?.incoming);
  scan.fingerprints?.store(load.run.id, counts.read);
  await codes.record(tx, load.run);
  return { counts, reasons, rejects, codes, record };
}

async function prepareScan(
  tx: Transaction,
  load: DeliveryLoad,
  codes: CodeTranslation,
  discard: (entry: Entry) => void,
): Promise<Scan> {
  const { plan, layout, extract } = load;
  const { domain, date } = plan;
  const reader = new RecordReader(layout, plan, extract, codes.translate);
  const run = {
    id: load.run.id,
    stamp: load.stamp,
    date,
    arrival: load.arrival,
    scope: plan.mode === 'full' ? layout.time.scope(date) : undefined,
  };
  const marks = new KeyMarks();
  // A record that fingerprints recognise is staged unread, so it must not be able to name a new parent.
  const fingerprints =
    load.comparison || (plan.stage === 'all' && hasUntrackedReference(layout.table))
      ? undefined
      : await openFingerprints(load, codes.revisions, marks);
  const context = {
    ...load,
    tx,
    domain,
    run,
    marks,
    history: new HistoryWriter({ ...load, domain, run, live: liveReading(load) }),
    ledger: new RecordLedger(),
    log: fingerprints?.log,
    storedRows: fingerprints?.storedRows,
    stageAll: plan.stage === 'all',
    reader,
    screen: await openEntryScreen(tx, layout, load.state, reader, plan, discard, load.resumed?.isRereading),
  };
  const fingerprintInput =
    fingerprints && needsFingerprintInput(layout.table, plan)
      ? reader.fingerprintInput(codes.lookUp)
      : undefined;
  return { ...context, fingerprints, fingerprintInput, records: new RecordWriter(context) };
}

function liveReading({ plan, resumed, state }: DeliveryLoad): LiveReading | undefined {
  if (!resumed || plan.mode === 'full') return undefined;
  const { fullDate, isRereading } = resumed;
  return {
    now: plan.date,
    fullDate,
    isRereading,
    isComplete: plan.endsMissing === true,
    horizon: state.horizon?.business,
  };
}

async function expireStaging(stores: TableStores, expired: readonly number[]): Promise<void> {
  if (expired.length === 0) return;
  // Runs are numbered as they start, so a held one with a lower number is older still.
  const held = (await heldRuns(stores)).filter((run) => expired.some((later) => run < later));
  await unstageRuns(stores, expired, held);
}

function rowRefused({ table }: LoadPlan, { column, code, reason }: KeptReject): RedError {
  return new RedError(
    'INVALID_VALUE',
    `The correction of table "${table.name}" is refused: column "${column}" ${reason}. History is unchanged.`,
    { details: { column, code } },
  );
}
