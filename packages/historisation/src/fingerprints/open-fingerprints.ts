import { hash, randomInt } from 'node:crypto';
import { endianness } from 'node:os';
import { recordsPerTurn } from '../batches.js';
import type { RowLayout } from '../definition/row-layout.js';
import type { DeliveryExtract } from '../delivery/delivery.js';
import type { LoadPlan } from '../load/load-plan.js';
import type { TableStores } from '../storage/stores.js';
import { keysIn } from '../timeline/footprint.js';
import { FingerprintSheet } from './fingerprint.js';
import { FingerprintIndex } from './fingerprint-index.js';
import { FingerprintLog } from './fingerprint-log.js';
import { type KeyMarks, mark } from './key-marks.js';

/** Raise it whenever a record's text could come to mean another row than before. */
const readingRules = 1;

export interface Fingerprints {
  readonly log: FingerprintLog;
  readonly index: FingerprintIndex;
  readonly sheet: FingerprintSheet;
  /** Whether the log names every key that may be alive. */
  readonly warm: boolean;
  /**
   * Whether a fingerprint is taken of the row's tracked values instead of the record's text. That takes parsing,
   * but lets code of the application see every record, and lets untracked values differ.
   */
  readonly ofValues: boolean;
  store(run: number, liveKeys: number): void;
}

/**
 * A fingerprint says: at the date of the last full delivery, as known after it, this key had this record's row. It
 * holds for the new delivery too, unless a run has touched the key since, or at a time between the two dates, or
 * a correction hides what was delivered for it. Those keys are marked stale.
 */
export async function openFingerprints(
  { table, time }: RowLayout,
  plan: LoadPlan,
  extract: DeliveryExtract,
  codeRevisions: readonly string[],
  stores: TableStores,
  marks: KeyMarks,
): Promise<Fingerprints | undefined> {
  if (plan.mode !== 'full' || !plan.fingerprints || table.events || table.validity) return undefined;
  const { domain, date } = plan;
  const ofValues =
    plan.transform !== undefined ||
    table.columns.some(({ check, tracked, retired }) => check || !(tracked || retired));
  const reading = ofValues
    ? 'values'
    : [extract.header, extract.dialect, extract.spelling, plan.deleted, plan.sequenceColumn, codeRevisions];
  const described = JSON.stringify([readingRules, endianness(), table.version, reading]);
  const signature = hash('sha256', described);

  const stored = await stores.fingerprints.read(domain, signature);
  const [last] = stored ? await stores.control.list({ runs: [stored.run] }) : [];
  if (last) {
    const [earlier, later] = last.date < date ? [last.date, date] : [date, last.date];
    const touched = await stores.control.touchedKeys({
      domain,
      committedAfter: last.stamp,
      reaching: earlier < later ? [time.next(earlier), later] : undefined,
      correctedAfter: date,
    });
    for (const bsk of keysIn(touched)) marks.add(bsk, mark.stale | mark.candidate);
  }

  const log = new FingerprintLog(last && stored ? stored.segments : []);
  const seed = last && stored ? stored.seed : randomInt(2 ** 48 - 1);
  return {
    log,
    index: new FingerprintIndex(log.entries, marks),
    sheet: await FingerprintSheet.create(seed, recordsPerTurn),
    warm: last !== undefined,
    ofValues,
    store(run, liveKeys) {
      const update = log.toStore(liveKeys);
      if (update)
        stores.fingerprints.write(domain, signature, update.kept, { run, seed, segments: update.segments });
      else stores.fingerprints.clear();
    },
  };
}
