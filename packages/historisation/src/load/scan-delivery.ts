import { setImmediate } from 'node:timers/promises';
import { type RecordBatch, RedError, throwIfCancelled } from '@red/core';
import { batchSize, groupBy, inBatches } from '../batches.js';
import { bytesOf, type Delivery, readAgain, textOf } from '../delivery/delivery.js';
import type { RecordReader } from '../delivery/record-reader.js';
import { fingerprintOf } from '../fingerprints/fingerprint-log.js';
import { mark } from '../fingerprints/key-marks.js';
import type { Fingerprints } from '../fingerprints/open-fingerprints.js';
import { relinkKeys } from '../references/link-rows.js';
import type { LoadPlan } from './load-plan.js';
import type { Entry, RecordContext, RecordWriter } from './record-writer.js';

export interface Scan extends RecordContext {
  readonly plan: LoadPlan;
  readonly delivery: Delivery;
  readonly reader: RecordReader;
  readonly records: RecordWriter;
  readonly fingerprints: Fingerprints | undefined;
  readonly signal: AbortSignal | undefined;
}

/** The database's answers are heard only between these, and it would stand idle if they were long. */
const recordsPerTurn = 256;
const mostPendingBytes = 32 * 1024 * 1024;

function readEntry(
  scan: Scan,
  ordinal: number,
  batch: RecordBatch,
  index: number,
  ofText: string | undefined,
): Entry {
  const { extract, reader, fingerprints, layout } = scan;
  const { key, claim, problem } = reader.read(
    extract.fields(textOf(batch, index)),
    batch.lines[index] as number,
  );
  const row = fingerprints?.ofValues ? claim?.row : undefined;
  const fingerprint = row === undefined ? ofText : fingerprintOf(layout.trackedOnly(row));
  return { key, claim, problem, ordinal, batch, index, fingerprint };
}

/**
 * Reads the delivery once. Records with a known fingerprint are only counted; the others are written in batches,
 * each while the next is being read. Returns the number that was recognised.
 */
export async function scanDelivery(scan: Scan): Promise<number> {
  const { plan, extract, fingerprints, ledger, marks, records, stores, stageAll } = scan;
  const hashesText = fingerprints !== undefined && !fingerprints.ofValues;
  let pending: Entry[] = [];
  let [recognised, bytes, pendingBytes] = [0, 0, 0];
  let writing: Promise<void> | undefined;
  let stored: Promise<void> | undefined;

  function take(batch: RecordBatch, start: number, end: number): void {
    for (let index = start; index < end; index++) {
      const ofText = hashesText ? fingerprintOf(bytesOf(batch, index)) : undefined;
      let entry = ofText === undefined ? readEntry(scan, ledger.length, batch, index, ofText) : undefined;
      const fingerprint = ofText ?? entry?.fingerprint;
      const bsk = fingerprint === undefined ? 0 : (fingerprints as Fingerprints).log.find(fingerprint);
      const ordinal = ledger.add(bsk);
      if (bsk === 0) {
        entry ??= readEntry(scan, ordinal, batch, index, ofText);
        pending.push(entry);
      } else {
        recognised++;
        marks.meet(bsk);
        if (stageAll) records.stage(ordinal, batch, index);
      }
    }
  }

  async function handOver(): Promise<void> {
    await writing;
    const entries = pending;
    [pending, pendingBytes] = [[], 0];
    writing = records.writeNew(entries).then(async () => {
      // At most two batches wait for the database.
      const earlier = stored;
      stored = stores.settle();
      await earlier;
    });
    writing.catch(() => {});
  }

  try {
    for await (const batch of extract.batches) {
      for (let start = 0; start < batch.lines.length; start += recordsPerTurn) {
        throwIfCancelled(scan.signal);
        take(batch, start, Math.min(start + recordsPerTurn, batch.lines.length));
        if (pending.length >= batchSize) await handOver();
        if (writing) await setImmediate();
      }
      bytes += batch.bytes.length;
      // A pending record keeps its whole batch in memory.
      pendingBytes += batch.bytes.length;
      if (pendingBytes >= mostPendingBytes) await handOver();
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
  } catch (error) {
    // In memory a batch that is still being written would otherwise land after the rollback.
    await writing?.catch(() => {});
    throw error;
  }
  return recognised;
}

const recordsPerPass = 200_000;

/**
 * Judges again the keys whose records were far apart. Their records are picked from further readings of the
 * delivery, so that the first need not keep any, and what it wrote for them is taken back.
 */
export async function revisitScatteredKeys(scan: Scan): Promise<void> {
  const { plan, delivery, extract, fingerprints, ledger, marks, records, stores, run, domain } = scan;
  const scattered = marks.having(mark.scattered);
  if (scattered.length === 0) return;
  let total = 0;
  for (let ordinal = 0; ordinal < ledger.length; ordinal++)
    if (marks.get(ledger.keyOf(ordinal)) & mark.scattered) total++;

  for (const keys of inBatches(scattered, Math.ceil(scattered.length / Math.ceil(total / recordsPerPass)))) {
    const [first, last] = [keys[0] as number, keys.at(-1) as number];
    const entries: Entry[] = [];
    let ordinal = 0;
    const checksum = await readAgain(delivery, (batch) => {
      throwIfCancelled(scan.signal);
      for (let index = 0; index < batch.lines.length; index++, ordinal++) {
        const bsk = ledger.keyOf(ordinal);
        if (bsk < first || bsk > last || !(marks.get(bsk) & mark.scattered)) continue;
        const bytes = Buffer.from(bytesOf(batch, index));
        const alone = { bytes, starts: [0], ends: [bytes.length], lines: [batch.lines[index] as number] };
        entries.push(readEntry(scan, ordinal, alone, 0, fingerprints && fingerprintOf(bytes)));
      }
    });
    if (checksum !== extract.checksum()) {
      throw new RedError(
        'SOURCE_CHANGED',
        `${plan.subject} changed while it was being loaded. History is unchanged. Load it once it is complete.`,
      );
    }

    for (const groups of inBatches([...groupBy(entries, (entry) => ledger.keyOf(entry.ordinal))])) {
      const bsks = groups.map(([bsk]) => bsk);
      stores.history.undo(domain, run, bsks);
      await records.write(groups);
      await relinkKeys(scan.layout, stores, scan.keys, bsks);
    }
  }
}
