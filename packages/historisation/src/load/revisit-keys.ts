import { RedError, throwIfCancelled } from '@red/core';
import { groupBy, inBatches } from '../batches.js';
import { bytesReader, readAgain } from '../delivery/delivery.js';
import { mark } from '../fingerprints/key-marks.js';
import { relinkKeys } from '../references/link-rows.js';
import type { Entry } from './record-writer.js';
import { readEntry, type Scan, takeFingerprint } from './scan-delivery.js';

const mostRecordsInPass = 200_000;
const mostBytesInPass = 64 * 1024 * 1024;

/**
 * Judges again the keys whose records were far apart. Their records are picked from further readings of the
 * delivery, so that the first need not keep any, and what it wrote for them is taken back.
 */
export async function revisitScatteredKeys(scan: Scan): Promise<void> {
  const { plan, delivery, extract, ledger, marks, records, stores, run, domain } = scan;
  const scattered = marks.having(mark.scattered);
  if (scattered.length === 0) return;
  let total = 0;
  for (let ordinal = 0; ordinal < ledger.length; ordinal++)
    if (marks.get(ledger.keyOf(ordinal)) & mark.scattered) total++;

  const recordsPerPass = Math.min(
    mostRecordsInPass,
    (mostBytesInPass * ledger.length) / (extract.totalBytes ?? 1),
  );
  for (const keys of inBatches(scattered, Math.ceil(scattered.length / Math.ceil(total / recordsPerPass)))) {
    const [first, last] = [keys[0] as number, keys.at(-1) as number];
    const entries: Entry[] = [];
    let ordinal = 0;
    const checksum = await readAgain(delivery, (given) => {
      throwIfCancelled(scan.signal);
      const batch = { ...given, bytesOf: bytesReader(given) };
      for (let index = 0; index < batch.lines.length; index++, ordinal++) {
        const bsk = ledger.keyOf(ordinal);
        if (bsk < first || bsk > last || !(marks.get(bsk) & mark.scattered)) continue;
        takeFingerprint(scan, 0, batch, index);
        entries.push(readEntry(scan, 0, ordinal, batch, index));
      }
    });
    if (checksum !== extract.checksum()) {
      throw new RedError(
        'SOURCE_CHANGED',
        `${plan.subject} changed while it was being loaded. History is unchanged. Load it once it is complete.`,
      );
    }

    for (const groups of inBatches([
      ...groupBy(await records.screened(entries), (entry) => ledger.keyOf(entry.ordinal)),
    ])) {
      const bsks = groups.map(([bsk]) => bsk);
      stores.history.undo(domain, run, bsks);
      await records.write(groups);
      await relinkKeys(scan.layout, stores, scan.keys, bsks);
    }
  }
}
