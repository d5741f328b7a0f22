import { setImmediate } from 'node:timers/promises';
import { throwIfCancelled } from '@red/core/internal';
import { textOf } from '../../delivery/delivery.js';
import type { DeliveredRecord } from '../../delivery/parsed-record.js';
import { sizes } from '../../model/sizes.js';
import type { ChangedRecords } from '../parse/changed-records.js';
import type { ReadRecord } from '../parse/row-record.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { RecordTally } from '../tally/record-tally.js';
import type { Fingerprints } from './fingerprints.js';
import { type HashedBatch, hashAhead } from './hash-ahead.js';

/** Where a skipped record goes if the table stages all records, and not only those that changed. */
interface Staging {
  stage(record: Omit<DeliveredRecord, 'fingerprint'>): void;
  addUnchanged(record: ReadRecord): void;
  flush(): void;
  keepUp(): Promise<void>;
}

/** Reads the delivery once. It counts the records whose fingerprint is known, and gives the others in small batches. */
export async function* skipUnchanged(
  { plan, extract }: OpenLoad,
  fingerprints: Fingerprints | undefined,
  tally: RecordTally,
  staging: Staging,
  signal: AbortSignal | undefined,
): AsyncGenerator<ChangedRecords> {
  const stagesAll = plan.stage === 'all';

  function changedAmong(hashed: HashedBatch, start: number, end: number): ChangedRecords {
    const [batch] = hashed;
    const matches = fingerprints?.ofLines?.match(hashed, start, end);
    const firstOrdinal = tally.length - start;
    const indexes: number[] = [];
    for (let index = start; index < end; index++) {
      const bsk = matches?.keyAt(index - start) ?? 0;
      const ordinal = tally.add(bsk);
      if (bsk === 0) indexes.push(index);
      else if (stagesAll)
        staging.stage({ ordinal, line: batch.lines[index] as number, text: textOf(batch, index) });
    }
    const taken = matches && indexes.map((index) => matches.fingerprintAt(index - start));
    return { batch, firstOrdinal, indexes, fingerprints: taken };
  }

  const { totalBytes } = extract;
  let bytes = 0;
  for await (const hashed of hashAhead(extract, fingerprints?.ofLines?.seed)) {
    const [batch] = hashed;
    // The records of a key must not be parted.
    const step = extract.groupedByKey ? batch.lines.length : sizes.recordsPerTurn;
    for (let start = 0; start < batch.lines.length; start += step) {
      throwIfCancelled(signal);
      const changed = changedAmong(hashed, start, Math.min(start + step, batch.lines.length));
      if (changed.indexes.length > 0) yield changed;
      // The writes that are under way need the event loop. A small delivery has none yet.
      if (bytes > 0) await setImmediate();
    }
    if (stagesAll) {
      staging.flush();
      await staging.keepUp();
    }
    bytes += batch.bytes.length;
    plan.onProgress?.({ table: plan.table.name, phase: 'loading', records: tally.length, bytes, totalBytes });
  }
}

/** Some records show to be unchanged only after parsing. This counts those that have a key in `keys`, and gives the others. */
export function skipKnownRows(
  records: readonly ReadRecord[],
  keys: readonly number[] | undefined,
  tally: RecordTally,
  staging: Staging,
): readonly ReadRecord[] {
  if (!keys) return records;
  const changed = records.filter((record, index) => {
    if (keys[index] === 0) return true;
    tally.setKey(record.ordinal, keys[index] as number);
    staging.addUnchanged(record);
    return false;
  });
  staging.flush();
  return changed;
}
