import { setImmediate } from 'node:timers/promises';
import { type RecordBatch, throwIfCancelled } from '@red/core';
import { recordsPerTurn } from '../batches.js';
import { bytesReader, type Delivery, textOf } from '../delivery/delivery.js';
import type { RecordGist } from '../delivery/record-gist.js';
import type { Fingerprints } from '../fingerprints/open-fingerprints.js';
import type { Comparison } from './compare-in-database.js';
import type { Entry, RecordContext, RecordWriter } from './record-writer.js';

export interface Scan extends RecordContext {
  readonly delivery: Delivery;
  readonly comparison?: Comparison;
  readonly records: RecordWriter;
  readonly fingerprints: Fingerprints | undefined;
  /** Set where a fingerprint is not of a record's whole text. */
  readonly gist: RecordGist | undefined;
  readonly signal: AbortSignal | undefined;
}

type HashedBatch = RecordBatch & { readonly bytesOf: (index: number) => Uint8Array };

const mostPendingLength = 32 * 1024 * 1024;

/** Takes a record's fingerprint at a place on the sheet. */
export function takeFingerprint(
  { fingerprints, gist }: Scan,
  place: number,
  batch: HashedBatch,
  index: number,
): void {
  if (gist) fingerprints?.sheet.takeText(place, gist.of(textOf(batch, index)));
  else fingerprints?.sheet.take(place, batch.bytesOf(index));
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
  let pending: Entry[] = [];
  let [recognised, bytes, pendingLength] = [0, 0, 0];
  // With two batches under way the database fetches for one while the other is decided. The screen keeps an order.
  const mostWriting = scan.screen ? 1 : 2;
  const writing: Promise<void>[] = [];

  function take(batch: HashedBatch, start: number, count: number): void {
    for (let place = 0; place < count; place++) takeFingerprint(scan, place, batch, start + place);
    fingerprints?.index.find(fingerprints.sheet, count);

    for (let place = 0; place < count; place++) {
      const bsk = fingerprints?.sheet.key(place) ?? 0;
      const ordinal = ledger.add(bsk);
      const index = start + place;
      if (bsk === 0) {
        const entry = readEntry(scan, place, ordinal, batch, index);
        pending.push(entry);
        pendingLength += entry.text.length;
      } else {
        recognised++;
        if (stageAll) records.stage(ordinal, batch.lines[index] as number, textOf(batch, index));
      }
    }
  }

  async function handOver(): Promise<void> {
    if (writing.length === mostWriting) await writing.shift();
    const written = records.writeNew(pending).then(stores.keepUp);
    // Its failure comes out when it is awaited.
    written.catch(() => {});
    writing.push(written);
    [pending, pendingLength] = [[], 0];
  }

  try {
    for await (const given of extract.batches) {
      const batch = { ...given, bytesOf: bytesReader(given) };
      for (let start = 0; start < batch.lines.length; start += recordsPerTurn) {
        throwIfCancelled(scan.signal);
        take(batch, start, Math.min(recordsPerTurn, batch.lines.length - start));
        if (pending.length >= batchSize || pendingLength >= mostPendingLength) await handOver();
        if (writing.length > 0 && bytes > 0) await setImmediate();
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
    await Promise.all(writing);
    fingerprints?.index.markFound(marks);
  } catch (error) {
    // In memory a batch that is still being written would otherwise land after the rollback.
    await Promise.allSettled(writing);
    throw error;
  }
  return recognised + (fingerprints?.storedRows?.found ?? 0);
}
