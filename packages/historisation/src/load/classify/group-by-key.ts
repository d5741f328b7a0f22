import { ByteList } from '../../delivery/byte-list.js';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import { groupBy } from '../../model/batches.js';
import { rowOf, sequenceOf } from '../../model/records/row-bytes.js';
import { sizes } from '../../model/sizes.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { hasUntrackedReference } from '../../model/table/untracked-reference.js';
import { compareSequences } from '../../model/timeline/timeline.js';
import type { Target } from '../admit/open-targets.js';
import { FieldPicker } from '../parse/field-picker.js';
import type { RecordReader } from '../parse/record-reader.js';
import { DatedRecord, type ReadRecord, RowRecord } from '../parse/row-record.js';
import type { LoadPlan } from '../plan/load-plan.js';
import type { DeliveredKeys } from '../tally/delivered-keys.js';
import { KeySet } from '../tally/key-set.js';
import { outcomes, type RecordTally } from '../tally/record-tally.js';

export type KeyRecords = readonly [bsk: number, records: readonly ParsedRecord[]];

export interface GroupedRecords {
  /** Each group has all records of its key, as far as the delivery has been read. */
  readonly byKey: readonly KeyRecords[];
  /** Records whose key cannot be read. */
  readonly keyless: readonly ParsedRecord[];
}

export interface GroupedBatch extends GroupedRecords {
  /** Records that are alone with their key, or the first of its dated records, in key order. They are not in `byKey`. */
  readonly single: readonly RowRecord[];
}

/**
 * Gives a function that numbers the keys of a batch of records, and groups the records by them in key order. It
 * postpones the keys that an earlier batch had too.
 */
export function keyGrouper(
  { isCommitLog }: LoadPlan,
  { layout, keys }: Target,
  reader: RecordReader,
  tally: RecordTally,
  delivered: DeliveredKeys,
): (records: readonly ReadRecord[]) => Promise<GroupedBatch> {
  const encodedKeys = keyReader(layout);
  // Such a record may have to be staged with the names of its parents.
  const minSingles = hasUntrackedReference(layout.table) ? Number.POSITIVE_INFINITY : sizes.minKeysForCases;

  return async (records) => {
    const keyless = records.filter(isKeyless);
    const keyed = keyless.length === 0 ? records : records.filter((record) => !isKeyless(record));
    const bsks = await keys.resolve(layout.table.name, encodedKeys(keyed));
    const isPostponed = bsks.map((bsk) => delivered.all.has(bsk));
    const [repeated, undated] = [new KeySet(), new KeySet()];
    for (let index = 0; index < bsks.length; index++) {
      const [record, bsk] = [keyed[index] as ReadRecord, bsks[index] as number];
      tally.setKey(record.ordinal, bsk);
      if (isPostponed[index]) delivered.postponed.add(bsk);
      if (!delivered.all.add(bsk)) repeated.add(bsk);
      if (!(record instanceof DatedRecord)) undated.add(bsk);
    }

    const copied: RowRecord[] = [];
    const others: ParsedRecord[] = [];
    for (let index = 0; index < bsks.length; index++) {
      if (isPostponed[index]) continue;
      const [record, bsk] = [keyed[index] as ReadRecord, bsks[index] as number];
      if (
        record instanceof RowRecord &&
        !(repeated.has(bsk) && undated.has(bsk)) &&
        keyed.length >= minSingles
      ) {
        record.bsk = bsk;
        copied.push(record);
      } else others.push(reader.parsed(record));
    }
    const inKeyOrder = sortByKey(copied);
    const single = chained(isCommitLog ? withoutReplaced(inKeyOrder, tally) : inKeyOrder);
    return { single, byKey: groupInKeyOrder(others, tally), keyless };
  };
}

/** The records of a key keep their order. Key and position make one number, since numbers sort many times faster. */
function sortByKey(records: RowRecord[]): RowRecord[] {
  const { length } = records;
  const places = new Float64Array(length);
  for (let at = 0; at < length; at++) places[at] = (records[at] as RowRecord).bsk * length + at;
  places.sort();
  if ((places.at(-1) ?? 0) > Number.MAX_SAFE_INTEGER)
    return records.sort((left, right) => left.bsk - right.bsk);
  return records.map((_, at) => records[(places[at] as number) % length] as RowRecord);
}

/** Counts a state that the next replaces within its transaction as a duplicate, so that the key's dates rise. */
function withoutReplaced(inKeyOrder: readonly RowRecord[], tally: RecordTally): RowRecord[] {
  return (inKeyOrder as readonly DatedRecord[]).filter((record, index, all) => {
    const next = all[index + 1];
    if (next?.bsk !== record.bsk || next.date !== record.date) return true;
    if (compareSequences(sequenceOf(record), sequenceOf(next)) >= 0) return true;
    tally.setOutcome(record.ordinal, outcomes.duplicate);
    return false;
  });
}

/** Links each record to the next of its key, and gives the first of each key. */
function chained(inKeyOrder: readonly RowRecord[]): RowRecord[] {
  return inKeyOrder.filter((record, index) => {
    const before = index > 0 ? inKeyOrder[index - 1] : undefined;
    if (before?.bsk !== record.bsk) return true;
    (before as DatedRecord).next = record as DatedRecord;
    return false;
  });
}

/** Groups records whose keys have their numbers already. */
export function groupInKeyOrder(records: readonly ParsedRecord[], tally: RecordTally): KeyRecords[] {
  return [...groupBy(records, ({ ordinal }) => tally.keyOf(ordinal))].sort(([left], [right]) => left - right);
}

function isKeyless(record: ReadRecord): record is ParsedRecord {
  return !(record instanceof RowRecord) && record.key === undefined;
}

/** Gives a function that makes the encoded keys of records. Splitting one long text is faster than decoding each key. */
function keyReader(layout: RowLayout): (records: readonly ReadRecord[]) => string[] {
  const picker = layout.hasPlainKey ? new FieldPicker(layout.keyPositions) : undefined;
  const lines = new ByteList();
  return (records) => {
    for (const record of records) {
      if (!picker || !(record instanceof RowRecord)) continue;
      picker.pick(record, lines);
      lines.writeByte(0x0a);
    }
    const picked = lines.takeView().toString().split('\n');
    let next = 0;
    return records.map((record) => {
      if (!(record instanceof RowRecord)) return record.key as string;
      return picker ? (picked[next++] as string) : layout.keyOf(rowOf(record).split('\t'));
    });
  };
}
