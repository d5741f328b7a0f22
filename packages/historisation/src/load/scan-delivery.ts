import { setImmediate } from 'node:timers/promises';
import { type RecordBatch, throwIfCancelled } from '@red/core';
import { recordsPerTurn } from '../batches.js';
import { bytesReader, type Delivery, textOf } from '../delivery/delivery.js';
import type { Fingerprints } from '../fingerprints/open-fingerprints.js';
import type { Comparison } from './compare-in-database.js';
import type { Entry, RecordContext, RecordWriter } from './record-writer.js';

export interface Scan extends RecordContext {
  readonly delivery: Delivery;
  readonly comparison?: Comparison;
  readonly records: RecordWriter;
  readonly fingerprints: Fingerprints | undefined;
  readonly signal: AbortSignal | undefined;
}

type HashedBatch = RecordBatch & { readonly bytesOf: (index: number) => Uint8Array };

const mostPendingLength = 32 * 1024 * 1024;

/** Takes a record's fingerprint at a place on the sheet. Gives the record's entry if that took reading it. */
export function takeFingerprint(
  scan: Scan,
  place: number,
  ordinal: number,
  batch: HashedBatch,
  index: number,
): Entry | undefined {
  const { fingerprints, layout } = scan;
  if (!fingerprints?.ofValues) {
    fingerprints?.sheet.take(place, batch.bytesOf(index));
    return undefined;
  }
  const entry = readEntry(scan, place, ordinal, batch, index);
  const row = entry.claim?.row;
  if (row === undefined) fingerprints.sheet.clear(place);
  else fingerprints.sheet.take(place, Buffer.from(layout.trackedOnly(row)));
  return { ...entry, fingerprint: fingerprints.sheet.fingerprint(place) };
}

export function readEntry(
  scan: Scan,
  place: number,
  ordinal: number,
  batch: RecordBatch,
  index: number,
): Entry {
  const text = textOf(batch, index);
  const line = batch.lines[index] as number;
  const { key, claim, problem } = scan.reader.read(text, line);
  return {
    key,
    claim,
    problem,
    ordinal,
    line,
    text,
    fingerprint: scan.fingerprints?.sheet.fingerprint(place),
  };
}

/** How many records are written together. */
function batchSizeOf({ plan, layout, isFirstRun }: Scan): number {
  // Where a key has several records, the more of them that meet in one batch, the fewer are read twice.
  if (layout.ownValidity || plan.dateColumn || plan.sequenceColumn) return 50_000;
  // Where nothing has to be looked up, small batches spare the garbage collector.
  return isFirstRun && layout.table.references.length === 0 ? recordsPerTurn : 1_000;
}

/**
 * Reads the delivery once. Records with a known fingerprint are only counted; the others are written in batches,
 * each while the next is being read. Returns the number that was recognised.
 */
export async function scanDelivery(scan: Scan): Promise<number> {
  const { plan, extract, fingerprints, ledger, marks, records, stores, stageAll } = scan;
  const batchSize = batchSizeOf(scan);
  const read = new Array<Entry | undefined>(recordsPerTurn).fill(undefined);
  let pending: Entry[] = [];
  let [recognised, bytes, pendingLength] = [0, 0, 0];
  let writing: Promise<void> | undefined;
  let busy = false;

  function take(batch: HashedBatch, start: number, count: number): void {
    for (let place = 0; place < count; place++) {
      read[place] = takeFingerprint(scan, place, ledger.length + place, batch, start + place);
    }
    fingerprints?.index.find(fingerprints.sheet, count);

    for (let place = 0; place < count; place++) {
      const bsk = fingerprints?.sheet.key(place) ?? 0;
      const ordinal = ledger.add(bsk);
      const index = start + place;
      if (bsk === 0) {
        const entry = read[place] ?? readEntry(scan, place, ordinal, batch, index);
        pending.push(entry);
        pendingLength += entry.text.length;
      } else {
        recognised++;
        if (stageAll) records.stage(ordinal, batch.lines[index] as number, textOf(batch, index));
      }
    }
  }

  async function handOver(): Promise<void> {
    await writing;
    const entries = pending;
    [pending, pendingLength] = [[], 0];
    busy = true;
    writing = records.writeNew(entries).then(stores.keepUp);
    const done = (): void => {
      busy = false;
    };
    writing.then(done, done);
  }

  try {
    for await (const given of extract.batches) {
      const batch = { ...given, bytesOf: bytesReader(given) };
      for (let start = 0; start < batch.lines.length; start += recordsPerTurn) {
        throwIfCancelled(scan.signal);
        take(batch, start, Math.min(recordsPerTurn, batch.lines.length - start));
        // While the database is busy, reading goes on and the next batch grows.
        const due = busy && !scan.isFirstRun ? Math.max(batchSize, 10_000) : batchSize;
        if (pending.length >= due || pendingLength >= mostPendingLength) await handOver();
        if (writing && bytes > 0) await setImmediate();
      }
      if (stageAll) await handOver();
      bytes += batch.bytes.length;
      const { totalBytes } = extract;
      plan.onProgress?.({
        table: plan.table.name,
        phase: 'loading',
        records: ledger.length,
        bytes,
        totalBytes,
      });
    }
    await handOver();
    await writing;
    fingerprints?.index.markFound(marks);
  } catch (error) {
    // In memory a batch that is still being written would otherwise land after the rollback.
    await writing?.catch(() => {});
    throw error;
  }
  return recognised;
}
