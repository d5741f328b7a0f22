import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { groupBy } from '../../model/batches.js';
import { sizes } from '../../model/sizes.js';
import type { Target } from '../admit/open-targets.js';
import type { DeliveredKeys } from '../tally/delivered-keys.js';
import type { RecordTally } from '../tally/record-tally.js';

export type KeyRecords = readonly [bsk: number, records: readonly ParsedRecord[]];

export interface GroupedRecords {
  /** Each group has all records of its key, as far as the delivery has been read. */
  readonly byKey: Iterable<KeyRecords>;
  /** Records whose key cannot be read. */
  readonly keyless: readonly ParsedRecord[];
}

/**
 * Gives a function that numbers the keys of a batch of records and groups the records by them. It leaves out the keys
 * that it postpones: those that an earlier batch had too, and those that are better written in key order.
 */
export function keyGrouper(
  { layout, keys }: Target,
  tally: RecordTally,
  delivered: DeliveredKeys,
): (records: readonly ParsedRecord[]) => Promise<GroupedRecords> {
  let toWrite = 0;
  return async (records) => {
    const keyed = records.filter(({ key }) => key !== undefined);
    const bsks = await keys.resolve(
      layout.table.name,
      keyed.map(({ key }) => key as string),
    );
    toWrite += bsks.length;
    const postponesAll = isBetterInKeyOrder(bsks, toWrite, tally.length);
    const byKey = new Map<number, ParsedRecord[]>();
    keyed.forEach((record, index) => {
      const bsk = bsks[index] as number;
      tally.setKey(record.ordinal, bsk);
      const group = delivered.all.has(bsk) ? byKey.get(bsk) : undefined;
      if (group) group.push(record);
      else if (!delivered.add(bsk)) return;
      else if (postponesAll) delivered.postponeUnwritten(bsk);
      else byKey.set(bsk, [record]);
    });
    return { byKey, keyless: records.filter(({ key }) => key === undefined) };
  };
}

/** Groups records that were read a second time, whose keys have their numbers already. */
export function groupInKeyOrder(records: readonly ParsedRecord[], tally: RecordTally): KeyRecords[] {
  return [...groupBy(records, ({ ordinal }) => tally.keyOf(ordinal))].sort(([left], [right]) => left - right);
}

/**
 * Writing in key order takes a second reading of the delivery. It pays where much of a large delivery goes to keys all
 * over the table: Postgres then visits each page once, and not once for each row on it.
 */
function isBetterInKeyOrder(bsks: readonly number[], toWrite: number, read: number): boolean {
  if (toWrite < sizes.minRecordsToSort || toWrite < read / 4) return false;
  const sorted = Float64Array.from(bsks).sort();
  const gaps = sorted.filter((bsk, index) => bsk - (sorted[index - 1] ?? bsk) > sizes.maxNearbyKeyGap);
  return gaps.length > bsks.length / 2;
}
