import { hash, randomInt } from 'node:crypto';
import { endianness } from 'node:os';
import type { RecordBatch } from '@red/core/internal';
import { bytesReader, textOf } from '../../delivery/delivery.js';
import type { Fingerprint } from '../../delivery/parsed-record.js';
import type { ControlRecord } from '../../model/records/records.js';
import { sizes } from '../../model/sizes.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { hasUntrackedReference } from '../../model/table/untracked-reference.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { Target } from '../admit/open-targets.js';
import type { CodeTranslation } from '../parse/code-translation.js';
import type { RecordReader } from '../parse/record-reader.js';
import type { OpenLoad } from '../receive/open-load.js';
import { KeySet } from '../tally/key-set.js';
import { FingerprintBuffer } from './fingerprint.js';
import { FingerprintIndex } from './fingerprint-index.js';
import { FingerprintInput, needsFingerprintInput } from './fingerprint-input.js';
import { FingerprintLog } from './fingerprint-log.js';
import { StoredRows } from './stored-rows.js';

/** Raise it whenever a record's text could come to mean another row than before. */
const readingRules = 1;

/** The fingerprints of the last full delivery, which a load looks its records up in and brings up to date. */
export interface Fingerprints {
  /** Takes the fingerprints of some records of a batch. The buffer holds them until the next call. */
  take(batch: RecordBatch, start: number, end: number): FingerprintBuffer;
  /** The same, with the key of each record that is unchanged. */
  match(batch: RecordBatch, start: number, end: number): FingerprintBuffer;
  forEachMatchedKey(visit: (bsk: number) => void): void;
  /** The number of records that were found unchanged. */
  countMatches(): number;
  /** Set where the last delivery's fingerprints are gone. */
  readonly storedRows: StoredRows | undefined;
  /** Keys that may have a row on the delivery's date. */
  readonly mayBeAlive: KeySet;
  /** True when no other key can have one. */
  readonly knowsAllKeys: boolean;
  set(bsk: number, fingerprint: Fingerprint): void;
  store(run: number, liveKeys: number): void;
}

function canUseFingerprints({ plan, comparison }: OpenLoad, table: StoredTable): boolean {
  if (comparison || plan.mode !== 'full' || !plan.fingerprints || table.events || table.validity)
    return false;
  // An unchanged record is staged without being parsed, so it must not be able to name a new parent.
  return !(plan.stage === 'all' && hasUntrackedReference(table));
}

/** Stored fingerprints count only where all this is as it was when they were taken. */
function signatureOf({ plan, extract }: OpenLoad, table: StoredTable, codes: CodeTranslation): string {
  const { header, dialect, valueFormat } = extract;
  const { deleted, sequenceColumn } = plan;
  const reading = [
    header,
    dialect,
    valueFormat,
    deleted,
    sequenceColumn,
    codes.revisions,
    needsFingerprintInput(table, plan),
  ];
  return hash('sha256', JSON.stringify([readingRules, endianness(), table.version, reading]));
}

/**
 * A fingerprint says that a key had this record's row on the date of the last full delivery. That is no longer sure
 * for a stale key: one that a run has changed since, or changed between the two dates, or that is under a correction.
 */
async function findStaleKeys(
  { layout, stores, domain, run, isFirstRun }: Target,
  last: ControlRecord | undefined,
): Promise<number[]> {
  if (isFirstRun) return [];
  const [earlier, later] = [last?.date ?? run.date, run.date].sort() as [string, string];
  const touched = await stores.control.touchedKeys({
    domain,
    committedAfter: last?.stamp,
    overlapping: earlier < later ? [layout.time.next(earlier), later] : undefined,
    correctedAfter: run.date,
  });
  return keysIn(touched);
}

async function isTooLarge({ stores, domain }: Target): Promise<boolean> {
  const fullRuns = await stores.control.list({ domain, fullSince: '0001-01-01' });
  return (fullRuns.at(-1)?.counts.read ?? 0) > sizes.maxFingerprints;
}

/** Gives nothing where every record has to be compared with history by value. */
export async function openFingerprints(
  load: OpenLoad,
  target: Target,
  reader: RecordReader,
  codes: CodeTranslation,
): Promise<Fingerprints | undefined> {
  const { layout, stores, domain, isFirstRun } = target;
  const { table } = layout;
  if (!canUseFingerprints(load, table)) return undefined;
  const signature = signatureOf(load, table, codes);
  const stored = await stores.fingerprints.read(domain, signature);
  const [last] = stored ? await stores.control.list({ runs: [stored.run] }) : [];
  if (!last && !isFirstRun && (await isTooLarge(target))) return undefined;

  const [stale, mayBeAlive] = [new KeySet(), new KeySet()];
  for (const bsk of await findStaleKeys(target, last)) {
    stale.add(bsk);
    mayBeAlive.add(bsk);
  }
  const { seed, segments } = last && stored ? stored : { seed: randomInt(2 ** 48 - 1), segments: [] };
  const storedRows = last || isFirstRun ? undefined : await StoredRows.read(target, seed, stale, mayBeAlive);
  const log = new FingerprintLog(segments);
  const index = new FingerprintIndex(log.entries, stale, mayBeAlive);
  const buffer = await FingerprintBuffer.create(seed);
  const input = needsFingerprintInput(table, load.plan)
    ? new FingerprintInput(table, load.extract, reader.match, reader.columnReaders(codes.lookUp))
    : undefined;

  function take(batch: RecordBatch, start: number, end: number): FingerprintBuffer {
    const bytesOf = bytesReader(batch);
    for (let record = start; record < end; record++) {
      if (input) buffer.hashText(record - start, input.of(textOf(batch, record)));
      else buffer.hashBytes(record - start, bytesOf(record));
    }
    return buffer;
  }

  return {
    take,
    match(batch, start, end) {
      index.find(take(batch, start, end), end - start);
      return buffer;
    },
    forEachMatchedKey: (visit) => index.forEachMatch(visit),
    countMatches: () => index.matches + (storedRows?.matches ?? 0),
    storedRows,
    mayBeAlive,
    knowsAllKeys: last !== undefined || storedRows !== undefined,
    set: (bsk, fingerprint) => log.add(bsk, fingerprint),
    store(run, liveKeys) {
      const update = log.toStore(liveKeys);
      if (update)
        stores.fingerprints.write(domain, signature, update.kept, { run, seed, segments: update.segments });
      else stores.fingerprints.clear();
    },
  };
}
