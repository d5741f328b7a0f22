import { hash, randomInt } from 'node:crypto';
import { endianness } from 'node:os';
import { sizes } from '../../model/sizes.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { TableStores } from '../../store/stores.js';
import type { DeliveryLoad } from '../load-delivery.js';
import { needsFingerprintInput } from '../parse/fingerprint-input.js';
import { FingerprintSheet } from './fingerprint.js';
import { FingerprintIndex } from './fingerprint-index.js';
import { FingerprintLog } from './fingerprint-log.js';
import { type KeyMarks, mark } from './key-marks.js';
import { StoredRows } from './stored-rows.js';

/** Raise it whenever a record's text could come to mean another row than before. */
const readingRules = 1;

export interface Fingerprints {
  readonly log: FingerprintLog;
  readonly index: FingerprintIndex;
  readonly sheet: FingerprintSheet;
  /** Set where the last delivery's fingerprints are gone. */
  readonly storedRows: StoredRows | undefined;
  /** Whether every key that may be alive is marked as a candidate. */
  readonly knowsAllKeys: boolean;
  store(run: number, liveKeys: number): void;
}

/**
 * A fingerprint says: at the date of the last full delivery, as known after it, this key had this record's row. It
 * holds for the new delivery too, unless a run has touched the key since, or at a time between the two dates, or
 * a correction hides what was delivered for it. Those keys are marked stale.
 */
export async function openFingerprints(
  load: Pick<DeliveryLoad, 'layout' | 'plan' | 'extract' | 'stores' | 'isFirstRun'>,
  codeRevisions: readonly string[],
  marks: KeyMarks,
): Promise<Fingerprints | undefined> {
  const { layout, plan, extract, stores } = load;
  const { table, time } = layout;
  if (plan.mode !== 'full' || !plan.fingerprints || table.events || table.validity) return undefined;
  const { domain, date, deleted, sequenceColumn } = plan;
  const { header, dialect, valueFormat } = extract;
  const reading = [
    header,
    dialect,
    valueFormat,
    deleted,
    sequenceColumn,
    codeRevisions,
    needsFingerprintInput(table, plan),
  ];
  const described = JSON.stringify([readingRules, endianness(), table.version, reading]);
  const signature = hash('sha256', described);

  const stored = await stores.fingerprints.read(domain, signature);
  const [last] = stored ? await stores.control.list({ runs: [stored.run] }) : [];
  if (!last && !load.isFirstRun && (await isTooLarge(stores, domain))) return undefined;
  if (!load.isFirstRun) {
    const [earlier, later] = [last?.date ?? date, date].sort() as [string, string];
    const touched = await stores.control.touchedKeys({
      domain,
      committedAfter: last?.stamp,
      reaching: earlier < later ? [time.next(earlier), later] : undefined,
      correctedAfter: date,
    });
    for (const bsk of keysIn(touched)) marks.add(bsk, mark.stale | mark.candidate);
  }

  const log = new FingerprintLog(last && stored ? stored.segments : []);
  const seed = last && stored ? stored.seed : randomInt(2 ** 48 - 1);
  const storedRows =
    last || load.isFirstRun
      ? undefined
      : await StoredRows.read(layout, stores.history, { domain, date, seed }, marks);
  return {
    log,
    index: new FingerprintIndex(log.entries, marks),
    sheet: await FingerprintSheet.create(seed, sizes.recordsPerTurn),
    storedRows,
    knowsAllKeys: last !== undefined || storedRows !== undefined,
    store(run, liveKeys) {
      const update = log.toStore(liveKeys);
      if (update)
        stores.fingerprints.write(domain, signature, update.kept, { run, seed, segments: update.segments });
      else stores.fingerprints.clear();
    },
  };
}

async function isTooLarge({ control }: TableStores, domain: string): Promise<boolean> {
  const fullRuns = await control.list({ domain, fullSince: '0001-01-01' });
  return (fullRuns.at(-1)?.counts.read ?? 0) > sizes.maxFingerprints;
}
