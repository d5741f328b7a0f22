import { hash, randomInt } from 'node:crypto';
import { endianness } from 'node:os';
import { encodeField, type RecordBatch } from '@red/core/internal';
import type { Fingerprint } from '../../delivery/parsed-record.js';
import { runsAbove } from '../../history/run-ranks.js';
import type { ControlRecord } from '../../model/records/records.js';
import type { RowBytes } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { hasUntrackedReference } from '../../model/table/untracked-reference.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import type { Target } from '../admit/open-targets.js';
import type { CodeTranslation } from '../parse/code-translation.js';
import { type ReadRecord, RowRecord } from '../parse/row-record.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import { KeySet } from '../tally/key-set.js';
import { entryWords, FingerprintBuffer, fingerprintToKeep } from './fingerprint.js';
import { FingerprintIndex } from './fingerprint-index.js';
import { FingerprintLog } from './fingerprint-log.js';
import type { HashedBatch } from './hash-ahead.js';
import { RowHasher } from './row-hasher.js';

/** Raise it whenever a record's text could come to mean another row than before. */
const readingRules = 2;

/** The buffer that these functions give holds the fingerprints of the records from `start` to `end`, until the next call. */
interface LineFingerprints {
  readonly seed: number;
  take(batch: RecordBatch, start: number, end: number): FingerprintBuffer;
  /** The same, with the key of each record that is unchanged. */
  match(hashed: HashedBatch, start: number, end: number): FingerprintBuffer;
}

/** The fingerprints of the last full delivery, which a load looks its records up in and brings up to date. */
export interface Fingerprints {
  /** Unset where they are of rows. */
  readonly ofLines: LineFingerprints | undefined;
  /** Set where they are of rows. It gives each record its fingerprint, and returns the key of each unchanged one, or 0. */
  readonly ofRows: ((records: readonly ReadRecord[], lookUp: boolean) => number[]) | undefined;
  /** Set where the last delivery's fingerprints are gone. It returns the key whose stored row each record has, or 0. */
  readonly inHistory: ((records: readonly ReadRecord[]) => number[]) | undefined;
  forEachMatchedKey(visit: (bsk: number) => void): void;
  /** The number of records that were found unchanged. */
  countMatches(): number;
  /** Keys that may have a row on the delivery's date. */
  readonly mayBeAlive: KeySet;
  /** True when no other key can have one. */
  readonly knowsAllKeys: boolean;
  set(bsk: number, fingerprint: Fingerprint): void;
  store(run: number, liveKeys: number): void;
}

function canUseFingerprints(
  { plan, comparison }: OpenLoad,
  table: StoredTable,
  isScreened: boolean,
): boolean {
  if (comparison || plan.mode !== 'full' || !plan.fingerprints || table.events || table.validity)
    return false;
  // An unchanged record would be staged unseen, though it might name a new parent or have become an erased person's.
  return !(plan.stage === 'all' && (isScreened || hasUntrackedReference(table)));
}

/** True when the raw line cannot serve as a fingerprint: the table has a check, a rule, a transform or an untracked column. */
function areOfRows({ columns, checks = [] }: StoredTable, { transform }: LoadPlan): boolean {
  return (
    transform !== undefined ||
    checks.some(({ kind }) => kind === 'rule') ||
    columns.some(({ check, tracked, retired }) => check || !(tracked || retired))
  );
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
    areOfRows(table, plan) && 'rows',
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
    ...runsAbove(layout.table, run.date),
  });
  return keysIn(touched);
}

async function isTooLarge({ stores, domain }: Target): Promise<boolean> {
  const fullRuns = await stores.control.list({ domain, fullSince: '0001-01-01' });
  return (fullRuns.at(-1)?.counts.read ?? 0) > sizes.maxFingerprints;
}

/**
 * Takes fingerprints of the rows that history has for the date. One pass over the table is several times faster than
 * looking up each record's key and versions.
 */
async function hashHistory(
  { layout, stores, domain, run }: Target,
  hasher: RowHasher,
): Promise<FingerprintLog> {
  const log = new FingerprintLog([]);
  const rowOffset = encodeField(domain).length + 2;
  await stores.history.selectRows({ domain, on: run.date }, true, (lines) =>
    hasher.hash(
      lines,
      (line) => layout.asParsed(line.slice(line.indexOf('\t') + rowOffset)),
      (part, buffer) => {
        for (const [place, line] of part.entries())
          log.add(Number.parseInt(line, 10), buffer.fingerprintAt(place));
      },
    ),
  );
  return log;
}

/** Gives nothing where every record has to be compared with history by value. */
export async function openFingerprints(
  load: OpenLoad,
  target: Target,
  codes: CodeTranslation,
  isScreened: boolean,
): Promise<Fingerprints | undefined> {
  const { layout, stores, domain, isFirstRun } = target;
  const { table } = layout;
  if (!canUseFingerprints(load, table, isScreened)) return undefined;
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
  const buffer = await FingerprintBuffer.create(seed, sizes.recordsPerTurn);
  const hasher = new RowHasher(table, buffer);
  const log = new FingerprintLog(segments);
  const known = last || isFirstRun ? log : await hashHistory(target, hasher);
  const index = new FingerprintIndex(known.usable ? known : log, stale, mayBeAlive);

  function match([batch, entries]: HashedBatch, start: number, end: number): FingerprintBuffer {
    if (entries) buffer.words.set(entries.subarray(start * entryWords, end * entryWords));
    else buffer.hash(batch, start, end);
    if (last) index.find(buffer, end - start);
    return buffer;
  }

  function hashRows(records: readonly ReadRecord[], lookUp: boolean, keep: boolean): number[] {
    const keys: number[] = [];
    const rowOfRecord = (record: ReadRecord): RowBytes | string | undefined =>
      record instanceof RowRecord ? record : record.flags ? undefined : record.incoming?.row;
    hasher.hash(records, rowOfRecord, (part) => {
      if (lookUp) index.find(buffer, part.length);
      for (let place = 0; place < part.length; place++) {
        const bsk = buffer.keyAt(place);
        keys.push(bsk);
        if (keep && bsk === 0) (part[place] as ReadRecord).fingerprint = buffer.fingerprintAt(place);
      }
    });
    return keys;
  }

  /** The log is new, so it needs the fingerprints of the unchanged records too. */
  function inHistory(records: readonly ReadRecord[]): number[] {
    const keys = hashRows(records, true, false);
    for (const [place, bsk] of keys.entries())
      if (bsk !== 0) log.add(bsk, fingerprintToKeep(records[place] as ReadRecord));
    return keys;
  }

  const byRow = areOfRows(table, load.plan);
  const usesHistory = known !== log && known.usable;
  return {
    ofLines: byRow ? undefined : { seed, take: (batch, start, end) => buffer.hash(batch, start, end), match },
    ofRows: byRow ? (records, lookUp) => hashRows(records, lookUp && last !== undefined, true) : undefined,
    inHistory: usesHistory ? inHistory : undefined,
    forEachMatchedKey: (visit) => index.forEachMatch(visit),
    countMatches: () => index.matches,
    mayBeAlive,
    knowsAllKeys: last !== undefined || usesHistory,
    set: (bsk, fingerprint) => log.add(bsk, fingerprint),
    store(run, liveKeys) {
      const update = log.toStore(liveKeys);
      if (update)
        stores.fingerprints.write(domain, signature, update.kept, { run, seed, segments: update.segments });
      else stores.fingerprints.clear();
    },
  };
}
