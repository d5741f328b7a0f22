import { setImmediate } from 'node:timers/promises';
import { type RecordBatch, throwIfCancelled } from '@red/core/internal';
import { bytesReader, type Delivery, textOf } from '../delivery/delivery.js';
import { sizes } from '../model/sizes.js';
import type { Comparison } from './compare-in-database.js';
import { EntryQueue } from './entry-queue.js';
import type { Fingerprints } from './fingerprints/open-fingerprints.js';
import type { FingerprintInput } from './parse/fingerprint-input.js';
import type { Entry, RecordContext, RecordWriter } from './record-writer.js';

export interface Scan extends RecordContext {
  readonly delivery: Delivery;
  readonly comparison?: Comparison;
  readonly records: RecordWriter;
  readonly fingerprints: Fingerprints | undefined;
  /** Set where a fingerprint is not of a record's whole text. */
  readonly fingerprintInput: FingerprintInput | undefined;
  readonly signal: AbortSignal | undefined;
}

type HashedBatch = RecordBatch & { readonly bytesOf: (index: number) => Uint8Array };

/** Takes a record's fingerprint at a place on the sheet. */
export function takeFingerprint(
  { fingerprints, fingerprintInput }: Scan,
  place: number,
  batch: HashedBatch,
  index: number,
): void {
  if (fingerprintInput) fingerprints?.sheet.takeText(place, fingerprintInput.of(textOf(batch, index)));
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
  const { key, incoming, problem } = scan.reader.read(text, line);
  return {
    key,
    incoming,
    problem,
    ordinal,
    line,
    text,
    fingerprint: scan.fingerprints?.sheet.fingerprint(place),
  };
}

/**
 * Reads the delivery once. Records with a known fingerprint are only counted; the others are written in batches,
 * each while the next is being read. Returns the number that was recognised.
 */
export async function scanDelivery(scan: Scan): Promise<number> {
  const { plan, extract, fingerprints, ledger, marks, records, stageAll } = scan;
  const queue = new EntryQueue(scan, records);
  let [recognised, bytes] = [0, 0];

  function take(batch: HashedBatch, start: number, count: number): void {
    for (let place = 0; place < count; place++) takeFingerprint(scan, place, batch, start + place);
    fingerprints?.index.find(fingerprints.sheet, count);

    for (let place = 0; place < count; place++) {
      const bsk = fingerprints?.sheet.key(place) ?? 0;
      const ordinal = ledger.add(bsk);
      const index = start + place;
      if (bsk === 0) {
        queue.add(readEntry(scan, place, ordinal, batch, index));
      } else {
        recognised++;
        if (stageAll) records.stage(ordinal, batch.lines[index] as number, textOf(batch, index));
      }
    }
  }

  try {
    for await (const given of extract.batches) {
      const batch = { ...given, bytesOf: bytesReader(given) };
      for (let start = 0; start < batch.lines.length; start += sizes.recordsPerTurn) {
        throwIfCancelled(scan.signal);
        take(batch, start, Math.min(sizes.recordsPerTurn, batch.lines.length - start));
        if (queue.isFull) await queue.handOver(false);
        if (queue.isWriting && bytes > 0) await setImmediate();
      }
      if (stageAll) await queue.handOver(true);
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
    await queue.finish();
    fingerprints?.index.markFound(marks);
  } catch (error) {
    await queue.abandon();
    throw error;
  }
  return recognised + (fingerprints?.storedRows?.found ?? 0);
}
