import type { RecordBatch } from '@red/core/internal';
import type { RecordWriter } from '@red/historisation/internal';
import { sizes } from '../model/sizes.js';
import { surelyFits } from '../source/source-values.js';
import type { RowContext, RowList } from './row-lists.js';
import { endOf, FoundTuple, hasNewTuple, hasOldTuple } from './row-message.js';
import { ChangeReader, changeAt, changeLog, sequenceOf, type TupleLayout } from './table-changes.js';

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
      this.#forEachSlot(list, (slot) => this.#write(list, slot));
      yield this.writer.takeBatch();
    }
  }

  /**
   * All records of a key are in one batch, so that a load can write each batch at once. Whole numbers come in rising
   * order, which mostly is that of history's pages.
   */
  *byKey(lists: Iterable<RowList>): Generator<RecordBatch> {
    for (const list of lists) {
      const slots = 2 * list.starts.length;
      const places = this.#sortByKey(list, slots);
      let [bytes, lastRank] = [0, -1];
      for (let at = 0; at < places.length; at++) {
        const place = places[at] as number;
        const rank = Math.floor(place / slots);
        if (bytes >= sizes.blockBytes && rank !== lastRank) {
          yield this.writer.takeBatch();
          bytes = 0;
        }
        bytes += this.#write(list, place - rank * slots);
        lastRank = rank;
      }
      yield this.writer.takeBatch();
    }
  }

  /** A key's rank and a slot make one number, since numbers sort many times faster. */
  #sortByKey(list: RowList, slots: number): Float64Array {
    const places = new Float64Array(slots);
    const ranks = Math.floor(2 ** 52 / slots);
    let count = 0;
    this.#forEachSlot(list, (slot) => {
      const { block, described } = list.contexts[slot >> 1] as RowContext;
      this.#tuple.find(block, list.starts[slot >> 1] as number, slot % 2 === 0 ? 'first' : 'last');
      const rank = this.#tuple.rankOf(block, (this.#readers[described] as ChangeReader).key);
      places[count++] = (rank < ranks ? rank : rank % ranks) * slots + slot;
    });
    return places.subarray(0, count).sort();
  }

  #forEachSlot({ contexts, starts }: RowList, visit: (slot: number) => void): void {
    starts.forEach((start, index) => {
      const { block } = contexts[index] as RowContext;
      if (hasOldTuple(block, start)) visit(2 * index);
      if (hasNewTuple(block, start)) visit(2 * index + 1);
    });
  }

  /** Gives the size of its message. */
  #write(list: RowList, slot: number): number {
    const [writer, tuple, index] = [this.writer, this.#tuple, slot >> 1];
    const { block, time, described } = list.contexts[index] as RowContext;
    const start = list.starts[index] as number;
    const size = endOf(block, start) - start;
    if (slot % 2 === 0 || size > surelyFits) {
      const record = changeAt(list, index, this.#readers)[slot % 2 === 0 ? 'ended' : 'record'];
      if (record) writer.object(record);
      return size;
    }

    tuple.find(block, start, 'last');
    for (const field of this.#columns[described] ?? []) {
      const from = field ? (tuple.starts[field.place] as number) : -1;
      const to = field ? (tuple.ends[field.place] as number) : -1;
      if (!field || from < 0) writer.value(field && null);
      else if (field.convert) writer.value(field.convert(block.toString('utf8', from, to)));
      else writer.text(block, from, to);
    }
    writer.value(time);
    writer.value(String(sequenceOf(list, index)));
    writer.value(undefined);
    writer.endRecord();
    return size;
  }
}
