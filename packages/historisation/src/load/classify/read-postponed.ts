import { RedError } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { readAgain, textOf } from '../../delivery/delivery.js';
import type { DeliveredRecord } from '../../delivery/parsed-record.js';
import { BatchBuilder, Spool } from '../../delivery/spool.js';
import { inBatches } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import { firstIndex } from '../../model/timeline/intervals.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { Fingerprints } from '../skip/fingerprints.js';
import type { DeliveredKeys } from '../tally/delivered-keys.js';
import type { KeySet } from '../tally/key-set.js';
import type { RecordTally } from '../tally/record-tally.js';

const maxBytesInPartition = 16 * 1024 * 1024;

/** The records of one range of postponed keys, in the order of the delivery. */
interface Partition {
  readonly lastKey: number;
  readonly ordinals: number[];
  readonly builder: BatchBuilder;
}

/**
 * Reads the delivery a second time, so that the first reading need not keep any record. It gives the records of the
 * postponed keys, one range of keys at a time.
 */
export async function* readPostponed(
  load: OpenLoad,
  fingerprints: Fingerprints | undefined,
  tally: RecordTally,
  { postponed }: DeliveredKeys,
  signal: AbortSignal | undefined,
): AsyncGenerator<DeliveredRecord[]> {
  const partitions = planPartitions(postponed, tally, load.extract.totalBytes);
  if (partitions.length === 0) return;
  const spool = new Spool();
  try {
    let ordinal = 0;
    const checksum = await readAgain(load.delivery, (batch) => {
      throwIfCancelled(signal);
      for (let index = 0; index < batch.lines.length; index++, ordinal++) {
        const bsk = tally.keyOf(ordinal);
        if (!postponed.has(bsk)) continue;
        const partition = partitions[firstIndex(partitions, ({ lastKey }) => lastKey >= bsk)] as Partition;
        partition.ordinals.push(ordinal);
        const isFull = partition.builder.add(textOf(batch, index), batch.lines[index] as number);
        if (isFull) spool.add(partition.builder.takeBatch(), partition);
      }
    });
    if (checksum !== load.extract.checksum()) throw sourceChanged(load.plan);
    for (const partition of partitions) spool.add(partition.builder.takeBatch(), partition);

    for (const partition of partitions) {
      const records: DeliveredRecord[] = [];
      for await (const batch of spool.batches(partition)) {
        throwIfCancelled(signal);
        for (const [index, line] of batch.lines.entries()) {
          const ordinal = partition.ordinals[records.length] as number;
          const fingerprint = fingerprints?.ofLines?.take(batch, index, index + 1).fingerprintAt(0);
          records.push({ ordinal, line, text: textOf(batch, index), fingerprint });
        }
      }
      yield records;
    }
  } finally {
    await spool.close();
  }
}

function planPartitions(postponed: KeySet, tally: RecordTally, totalBytes: number = 1): Partition[] {
  const keys = postponed.toArray();
  if (keys.length === 0) return [];
  let records = 0;
  for (let ordinal = 0; ordinal < tally.length; ordinal++) if (postponed.has(tally.keyOf(ordinal))) records++;
  const count = Math.ceil(
    records / Math.min(sizes.recordsPerPartition, (maxBytesInPartition * tally.length) / totalBytes),
  );
  return Array.from(inBatches(keys, Math.ceil(keys.length / count)), (range) => ({
    lastKey: range.at(-1) as number,
    ordinals: [],
    builder: new BatchBuilder(maxBytesInPartition / count),
  }));
}

export function sourceChanged({ subject }: LoadPlan): RedError {
  return new RedError(
    'SOURCE_CHANGED',
    `${subject} changed while it was being loaded. History is unchanged. Load it once it is complete.`,
  );
}
