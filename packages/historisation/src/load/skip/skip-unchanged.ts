import { setImmediate } from 'node:timers/promises';
import { type RecordBatch, throwIfCancelled } from '@red/core/internal';
import { textOf } from '../../delivery/delivery.js';
import type { DeliveredRecord, ParsedRecord } from '../../delivery/parsed-record.js';
import { sizes } from '../../model/sizes.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { DeliveredKeys } from '../tally/delivered-keys.js';
import { type Outcome, outcomes, type RecordTally } from '../tally/record-tally.js';
import { fingerprintToKeep } from './fingerprint.js';
import type { Fingerprints } from './fingerprints.js';

/** Where a skipped record goes if the table stages all records, and not only those that changed. */
interface Staging {
  stage(record: Omit<DeliveredRecord, 'fingerprint'>): void;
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
): AsyncGenerator<DeliveredRecord[]> {
  const stagesAll = plan.stage === 'all';

  function changedAmong(batch: RecordBatch, start: number, end: number): DeliveredRecord[] {
    const matches = fingerprints?.match(batch, start, end);
    const changed: DeliveredRecord[] = [];
    for (let index = start; index < end; index++) {
      const bsk = matches?.keyAt(index - start) ?? 0;
      const ordinal = tally.add(bsk);
      if (bsk !== 0 && !stagesAll) continue;
      const [line, text] = [batch.lines[index] as number, textOf(batch, index)];
      if (bsk !== 0) staging.stage({ ordinal, line, text });
      else changed.push({ ordinal, line, text, fingerprint: matches?.fingerprintAt(index - start) });
    }
    return changed;
  }

  const { totalBytes } = extract;
  let bytes = 0;
  for await (const batch of extract.batches) {
    for (let start = 0; start < batch.lines.length; start += sizes.recordsPerTurn) {
      throwIfCancelled(signal);
      const changed = changedAmong(batch, start, Math.min(start + sizes.recordsPerTurn, batch.lines.length));
      if (changed.length > 0) yield changed;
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

/**
 * Where the fingerprints of the last delivery are gone, an unchanged record shows only after parsing: history has its
 * row already. This counts such records, and gives the others.
 */
export function skipStoredRows(
  records: readonly ParsedRecord[],
  fingerprints: Fingerprints | undefined,
  tally: RecordTally,
  delivered: DeliveredKeys,
  staging: Pick<Staging, 'flush'> & { add(record: ParsedRecord, outcome: Outcome): void },
): readonly ParsedRecord[] {
  if (!fingerprints?.storedRows) return records;
  const keys = fingerprints.storedRows.keysOf(records.map(({ incoming }) => incoming?.row));
  const changed = records.filter((record, index) => {
    const bsk = keys[index] as number;
    if (bsk === 0) return true;
    tally.setKey(record.ordinal, bsk);
    delivered.add(bsk);
    fingerprints.set(bsk, fingerprintToKeep(record));
    staging.add(record, outcomes.unchanged);
    return false;
  });
  staging.flush();
  return changed;
}
