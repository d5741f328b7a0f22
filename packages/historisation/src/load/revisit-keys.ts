import { RedError } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { bytesReader, readAgain, textOf } from '../delivery/delivery.js';
import { BatchBuilder, Spool } from '../delivery/spool.js';
import { relinkKeys } from '../history/link-rows.js';
import { groupBy, inBatches, overlapping } from '../model/batches.js';
import { sizes } from '../model/sizes.js';
import { firstIndex } from '../model/timeline/intervals.js';
import { mark } from './fingerprints/key-marks.js';
import type { Entry } from './record-writer.js';
import { readEntry, type Scan, takeFingerprint } from './scan-delivery.js';

const maxBytesInPile = 16 * 1024 * 1024;

/** The records of a stretch of keys, in the order of the delivery. */
interface Pile {
  readonly lastKey: number;
  readonly ordinals: number[];
  readonly builder: BatchBuilder;
}

/**
 * Judges the keys whose records were far apart, or were put off. Their records are picked from a second reading of the
 * delivery, so that the first need not keep any, and what it wrote for them is taken back.
 */
export async function revisitScatteredKeys(scan: Scan): Promise<void> {
  const piles = emptyPiles(scan);
  if (piles.length === 0) return;
  const spool = new Spool();
  try {
    await fillPiles(scan, piles, spool);
    for (const pile of piles) {
      const entries: Entry[] = [];
      for await (const given of spool.batches(pile)) {
        throwIfCancelled(scan.signal);
        const batch = { ...given, bytesOf: bytesReader(given) };
        for (let index = 0; index < batch.lines.length; index++) {
          takeFingerprint(scan, 0, batch, index);
          entries.push(readEntry(scan, 0, pile.ordinals[entries.length] as number, batch, index));
        }
      }
      await writeAnew(scan, entries);
    }
  } finally {
    await spool.close();
  }
}

function emptyPiles({ extract, ledger, marks }: Scan): Pile[] {
  const scattered = marks.having(mark.scattered);
  if (scattered.length === 0) return [];
  let total = 0;
  for (let ordinal = 0; ordinal < ledger.length; ordinal++)
    if (marks.get(ledger.keyOf(ordinal)) & mark.scattered) total++;
  const records = Math.min(
    sizes.recordsPerPartition,
    (maxBytesInPile * ledger.length) / (extract.totalBytes ?? 1),
  );
  const count = Math.ceil(total / records);
  return Array.from(inBatches(scattered, Math.ceil(scattered.length / count)), (keys) => ({
    lastKey: keys.at(-1) as number,
    ordinals: [],
    builder: new BatchBuilder(maxBytesInPile / count),
  }));
}

async function fillPiles(scan: Scan, piles: readonly Pile[], spool: Spool): Promise<void> {
  const { plan, delivery, extract, ledger, marks } = scan;
  let ordinal = 0;
  const checksum = await readAgain(delivery, async (batch) => {
    throwIfCancelled(scan.signal);
    for (let index = 0; index < batch.lines.length; index++, ordinal++) {
      const bsk = ledger.keyOf(ordinal);
      if (!(marks.get(bsk) & mark.scattered)) continue;
      const pile = piles[firstIndex(piles, ({ lastKey }) => lastKey >= bsk)] as Pile;
      pile.ordinals.push(ordinal);
      if (pile.builder.add(textOf(batch, index), batch.lines[index] as number))
        spool.add(pile.builder.take(), pile);
    }
  });
  if (checksum !== extract.checksum()) {
    throw new RedError(
      'SOURCE_CHANGED',
      `${plan.subject} changed while it was being loaded. History is unchanged. Load it once it is complete.`,
    );
  }
  for (const pile of piles) spool.add(pile.builder.take(), pile);
}

async function writeAnew(scan: Scan, entries: readonly Entry[]): Promise<void> {
  const { layout, ledger, marks, records, stores, keys, run, domain } = scan;
  const byKey = groupBy(await records.screened(entries), (entry) => ledger.keyOf(entry.ordinal));
  const inOrder = [...byKey].sort(([left], [right]) => left - right);
  await overlapping(inBatches(inOrder, sizes.writeBatch), async (groups) => {
    const written = groups.map(([bsk]) => bsk).filter((bsk) => !(marks.get(bsk) & mark.unwritten));
    if (written.length > 0) stores.history.undo(domain, run, written);
    await records.write(groups);
    if (written.length > 0) await relinkKeys(layout, stores, keys, written);
    await stores.keepUp();
  });
}
