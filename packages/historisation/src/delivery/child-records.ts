import type { Table } from '@red/core';
import { foldName, type ParseError, type RecordBatch, valueAsJson } from '@red/core/internal';
import { type Fields, isFields } from '../model/records/field-path.js';
import type { RecordOrigin } from '../model/records/record-origin.js';
import { columnsByName } from '../model/table/column-names.js';
import { type Delivery, type DeliveryExtract, type Received, textOf } from './delivery.js';
import { ObjectRecords } from './object-records.js';
import { BatchBuilder } from './spool.js';

/** How the items of one list in a parent's records become records of a child table. */
export interface ChildReading {
  readonly table: Table;
  readonly domain: string;
  /** The list's position among those of the parent's load. */
  readonly list: number;
  /** The fields that each item gets from its parent, with their places in the parent's header. */
  readonly inherited: readonly (readonly [name: string, place: number])[];
  readonly position: string | undefined;
  deletes(parentFields: readonly unknown[]): boolean;
}

/**
 * What becomes of the items of a parent's record. They are skipped where another record of its key has won, and where
 * it is an erased person's reject.
 */
export type Verdict = 'load' | 'reject' | 'skip';

interface JudgedParents {
  readonly run: number;
  verdictOf(ordinal: number): Verdict;
}

export const parentRejected: ParseError = {
  code: 'PARENT_REJECTED',
  reason: 'belongs to a record that is rejected, and is loaded when that one is replayed',
};
const differs = { '#error': true, '#reason': "differs from what the item's place in its parent says" };
/** The fields in which an item gets its parent's date and sequence number. */
export const inheritedFields = { date: '#date', sequence: '#sequence' } as const;
/** Ends the text of an item whose parent is rejected, so that no fingerprint passes it as unchanged. */
const mark = '\t';

/** The records of a child table, numbered from 1. It remembers which of the parent's records each came from. */
export class ChildRecords {
  /** Is set once the parent's records have been judged. */
  parents: JudgedParents = { run: 0, verdictOf: () => 'load' };
  /** The ordinals of the parent's partial records that lack the list, and so say nothing about children. */
  readonly unlisted: Set<number> = new Set();
  /** For each of the parent's records, its line, and the number of items before its first. */
  readonly #lines: number[] = [];
  readonly #offsets: number[] = [];
  /** The numbers that stand for gaps in a list. A replay leaves one for an item that has been erased. */
  readonly #gaps = new Set<number>();
  #count = 0;

  /** Reads the parent's records, and passes their items to `add`. */
  async fill(
    parent: DeliveryExtract,
    reading: ChildReading,
    add: (batch: RecordBatch) => Promise<void>,
  ): Promise<Received> {
    const [records, builder] = [new ObjectRecords(false), new BatchBuilder()];
    const recordOf = recordMaker(reading);
    for await (const batch of parent.batches) {
      for (const [at, line] of batch.lines.entries()) {
        const text = textOf(batch, at);
        const fields = parent.fields(text);
        const hasNone = fields.length !== parent.header.length || reading.deletes(fields);
        const items = hasNone ? [] : parent.itemsOf?.(text, reading.list);
        if (items === undefined) this.unlisted.add(this.#lines.length);
        this.#lines.push(line);
        this.#offsets.push(this.#count);
        for (const [index, item] of Array.isArray(items) ? items.entries() : []) {
          this.#count++;
          if (isFields(item) && '#gap' in item) this.#gaps.add(this.#count);
          else records.write(builder, recordOf(item, index, fields), line);
          if (builder.endRecord(this.#count)) await add(builder.takeBatch());
        }
      }
    }
    await add(builder.takeBatch());
    const { omitsEmpty, valueFormat } = parent;
    const readers = records.readers();
    const fields = (text: string): unknown[] => readers.fields(text).map((value) => value ?? null);
    return {
      ...readers,
      ...(omitsEmpty && { omitsEmpty, fields, dialect: 'objects that omit what is empty' }),
      valueFormat,
      checksum: parent.checksum(),
    };
  }

  /** The filled delivery, as the verdicts on the parent's records leave it. */
  judged(delivery: Delivery): Delivery {
    const unmarked = (text: string): string => (text.endsWith(mark) ? text.slice(0, -1) : text);
    const open = async (): Promise<DeliveryExtract> => {
      const extract = await delivery.open();
      return {
        ...extract,
        batches: this.#judge(extract.batches),
        fields: (text) => extract.fields(unmarked(text)),
        original: (text) => (extract.original as NonNullable<Received['original']>)(unmarked(text)),
        finder() {
          const finder = extract.finder?.();
          const isMarked = (bytes: Buffer, end: number): boolean => bytes[end - 1] === mark.charCodeAt(0);
          return (
            finder && {
              ...finder,
              find: (block, start, end) => !isMarked(block.bytes, end) && finder.find(block, start, end),
            }
          );
        },
        problemOf: (text) => (text.endsWith(mark) ? parentRejected : undefined),
        originOf: (line) => this.#originOf(line),
      };
    };
    return { open, close: () => delivery.close() };
  }

  /** The number of items that are rejected because their parent is. */
  countRejected(): number {
    return this.#offsets.reduce(
      (sum, offset, parent) =>
        this.parents.verdictOf(parent) === 'reject'
          ? sum + (this.#offsets[parent + 1] ?? this.#count) - offset
          : sum,
      0,
    );
  }

  async *#judge(batches: AsyncIterable<RecordBatch>): AsyncGenerator<RecordBatch> {
    let parent = 0;
    for await (const batch of batches) {
      const verdicts = batch.lines.map((line) => {
        while ((this.#offsets[parent + 1] ?? line) < line) parent++;
        return this.#gaps.has(line) ? 'skip' : this.parents.verdictOf(parent);
      });
      if (verdicts.every((verdict) => verdict === 'load')) {
        yield batch;
        continue;
      }
      const builder = new BatchBuilder();
      for (const [at, verdict] of verdicts.entries())
        if (verdict !== 'skip')
          builder.add(textOf(batch, at) + (verdict === 'reject' ? mark : ''), batch.lines[at] as number);
      yield builder.takeBatch();
    }
  }

  /** The ordinal of the parent's record that has this item. */
  parentOf(line: number): number {
    let [low, high] = [0, this.#offsets.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((this.#offsets[middle] as number) < line) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #originOf(line: number): RecordOrigin {
    const parent = this.parentOf(line);
    return { line: this.#lines[parent] as number, index: line - 1 - (this.#offsets[parent] as number) };
  }
}

/** Stands in a list for an item that is gone, so that those after it keep their positions. */
export const gap: object = { '#gap': true };

/** An item that is no object is the field `value` of its record. An item may repeat its parent's key, but not contradict it. */
function recordMaker({
  table,
  domain,
  inherited,
  position,
}: ChildReading): (item: unknown, index: number, parentFields: readonly unknown[]) => Fields {
  const byName = columnsByName(table, { domain });
  const added = [...inherited.map(([name]) => name), ...(position === undefined ? [] : [position])];
  const addedAs = new Map<string, string | undefined>();
  const asText = (value: unknown): string =>
    typeof value === 'string' ? value : valueAsJson(value).replace(/^"|"$/g, '');
  return (item, index, parentFields) => {
    // Without a prototype, a property named `__proto__` is one like any other.
    const record: Fields = Object.create(null);
    for (const [name, place] of inherited) record[name] = parentFields[place] ?? null;
    if (position !== undefined) record[position] = index;
    for (const [name, value] of Object.entries(isFields(item) ? item : { value: item })) {
      if (!addedAs.has(name))
        addedAs.set(
          name,
          added.find((each) => each === byName.get(foldName(name))),
        );
      const column = addedAs.get(name);
      if (column === undefined) record[name] = value;
      else if (asText(value) !== asText(record[column])) record[column] = differs;
    }
    return record;
  };
}
