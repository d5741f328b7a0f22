import { changeLog } from '@red/connectors/internal';
import type { RecordBatch } from '@red/core/internal';
import type { RecordWriter } from '@red/historisation/internal';
import { sizes } from '../model/sizes.js';
import { surelyFits } from '../source/source-values.js';
import type { RowList } from './row-lists.js';
import { endOf, FoundTuple, hasNewTuple, hasOldTuple } from './row-message.js';
import { ChangeReader, changeAt, type TupleLayout } from './table-changes.js';

// Changes that lack no value go to their load as bytes. The row at index `i` of a list has up to two records: the end
// of its earlier key in the *slot* `2 * i`, and the row as it is now in the next.

/** The fields of the table's columns, and then those of the change log. */
export function headerOf(layouts: readonly TupleLayout[]): string[] {
  const names = layouts.flatMap(({ fields, blanks }) => [...fields.map(({ name }) => name), ...blanks]);
  return [...new Set(names), changeLog.dateColumn, changeLog.sequenceColumn, changeLog.deleted.column];
}

/** Writes the records that `tableChanges` gives. */
export class ChangeWriter {
  readonly #readers: readonly ChangeReader[];
  /** For each layout and each column in the header: its field, or else its value. */
  readonly #columns: readonly (readonly (TupleLayout['fields'][number] | null | undefined)[])[];
  readonly #tuple = new FoundTuple();

  constructor(
    layouts: readonly TupleLayout[],
    private readonly writer: RecordWriter,
  ) {
    this.#readers = layouts.map((layout) => new ChangeReader(layout));
    const names = headerOf(layouts).slice(0, -3);
    this.#columns = layouts.map(({ fields, blanks }) =>
      names.map(
        (name) => fields.find((field) => field.name === name) ?? (blanks.includes(name) ? null : undefined),
      ),
    );
  }

  *inOrder(lists: Iterable<RowList>): Generator<RecordBatch> {
    for (const list of lists) {
      forEachSlot(list, (slot) => this.#write(list, slot));
      yield this.writer.takeBatch();
    }
  }

  /**
   * All records of a key are in one batch, so that a load can write each batch at once. Whole numbers come in rising
   * order, which mostly is that of history's pages.
   */
  *byKey(lists: Iterable<RowList>): Generator<RecordBatch> {
    for (const list of lists) {
      const slots = 2 * list.length;
      const places = this.#sortByKey(list, slots);
      const rankAt = (at: number): number => Math.floor((places[at] as number) / slots);
      const slotAt = (at: number): number => (places[at] as number) - rankAt(at) * slots;
      for (let first = 0, end = 0; first < places.length; first = end) {
        // This short loop also brings the scattered messages into the processor's cache, many at a time.
        for (
          let bytes = 0;
          end < places.length && (bytes < sizes.blockBytes || rankAt(end) === rankAt(end - 1));
        )
          bytes += sizeOf(list, slotAt(end++) >> 1);
        for (let at = first; at < end; at++) this.#write(list, slotAt(at));
        yield this.writer.takeBatch();
      }
    }
  }

  /** A key's rank and a slot make one number, since numbers sort many times faster. */
  #sortByKey(list: RowList, slots: number): Float64Array {
    const places = new Float64Array(slots);
    const ranks = Math.floor(2 ** 52 / slots);
    let count = 0;
    forEachSlot(list, (slot) => {
      const index = slot >> 1;
      const { key } = this.#readers[list.described(index)] as ChangeReader;
      this.#tuple.find(list.block(index), list.start(index), slot % 2 === 0 ? 'first' : 'last');
      const rank = this.#tuple.rankOf(list.block(index), key);
      places[count++] = (rank < ranks ? rank : rank % ranks) * slots + slot;
    });
    return places.subarray(0, count).sort();
  }

  #write(list: RowList, slot: number): void {
    const { writer } = this;
    const index = slot >> 1;
    if (slot % 2 === 0 || sizeOf(list, index) > surelyFits) {
      const record = changeAt(list, index, this.#readers)[slot % 2 === 0 ? 'ended' : 'record'];
      if (record) writer.object(record);
      return;
    }

    const tuple = this.#tuple;
    const block = list.block(index);
    tuple.find(block, list.start(index), 'last');
    for (const field of this.#columns[list.described(index)] ?? []) {
      const from = field ? (tuple.starts[field.place] as number) : -1;
      const to = field ? (tuple.ends[field.place] as number) : -1;
      if (!field || from < 0) writer.value(field && null);
      else if (field.convert) writer.value(field.convert(block.toString('utf8', from, to)));
      else writer.text(block, from, to);
    }
    writer.value(list.time(index));
    writer.value(String(list.sequence(index)));
    writer.value(undefined);
    writer.endRecord();
  }
}

function forEachSlot(list: RowList, visit: (slot: number) => void): void {
  for (let index = 0; index < list.length; index++) {
    if (hasOldTuple(list.block(index), list.start(index))) visit(2 * index);
    if (hasNewTuple(list.block(index), list.start(index))) visit(2 * index + 1);
  }
}

function sizeOf(list: RowList, index: number): number {
  return endOf(list.block(index), list.start(index)) - list.start(index);
}
