import {
  type ByteBlock,
  byteBlock,
  copyBytes,
  copyUntilSpecial,
  type FieldFinder,
  type RecordFrame,
  type ValueFormat,
} from '@red/core/internal';
import { ByteList } from '../../delivery/byte-list.js';
import type { ColumnReader } from '../../delivery/column-reader.js';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import type { RecordTemplate } from '../../model/records/record-template.js';
import type { ChangedRecords } from './changed-records.js';
import { ColumnCopier, type Copied, copied, isVisibleAscii } from './column-copier.js';
import { type ReadRecord, RowRecord } from './row-record.js';

const tab = 0x09;
/** All columns together remember so many dates. */
const maxDates = 200_000;

/** Turns the bytes of records into the bytes of their rows, and learns the template that writes those records again. */
export class RowCopier {
  readonly #finder: FieldFinder;
  readonly #columns: readonly ColumnCopier[];
  /** For each field, the position of its column, or -1. */
  readonly #positions: readonly number[];
  readonly #hasTemplate: boolean;
  readonly #rows = new ByteList();
  /** A longer row is left to `readOther`. */
  readonly #maxBytes: number;

  constructor(
    finder: FieldFinder,
    readers: readonly ColumnReader[],
    valueFormat: ValueFormat,
    maxBytes: number,
  ) {
    this.#maxBytes = maxBytes;
    this.#finder = finder;
    const dateColumns = readers.filter(({ column }) => column.type === 'date').length;
    this.#columns = readers.map(
      (reader) => new ColumnCopier(reader, finder, valueFormat, maxDates / dateColumns),
    );
    const places = readers.map(({ place }) => place);
    this.#positions = Array.from({ length: finder.found.width }, (_, place) => places.indexOf(place));
    this.#hasTemplate = finder.frame !== undefined && !this.#positions.includes(-1);
  }

  /** `readOther` gets the index in `changed` of each record that is irregular or has a problem. */
  copy(changed: ChangedRecords, readOther: (index: number) => ParsedRecord): ReadRecord[] {
    const { batch, firstOrdinal, indexes, fingerprints } = changed;
    const rows = this.#rows;
    const source = byteBlock(batch.bytes, batch.ends[indexes.at(-1) ?? 0]);
    const records = indexes.map((index, at) => {
      const start = rows.length;
      const result = this.#copyRow(source, batch.starts[index] as number, batch.ends[index] as number);
      if (result === copied.not || rows.length - start > this.#maxBytes) {
        rows.length = start;
        return readOther(at);
      }
      const [ordinal, line] = [firstOrdinal + index, batch.lines[index] as number];
      const fits = result === copied.fits && this.#hasTemplate;
      return new RowRecord(ordinal, line, fingerprints?.[at], batch, index, source, start, rows.length, fits);
    });
    // Only now do the rows have their lasting place.
    const block = rows.takeBlock();
    for (const record of records) if (record instanceof RowRecord) record.block = block;
    return records;
  }

  /** Call it after the last record, and only if some record fits. */
  template(): RecordTemplate {
    const { before, end, delimiter } = this.#finder.frame as RecordFrame;
    const fields = this.#positions.map((column, place) => ({
      before: before[place] as string,
      column,
      ...(this.#columns[column] as ColumnCopier).style.template(),
    }));
    return { fields, end, delimiter };
  }

  /** The hot loop of a first load. It copies a canonical field itself, and leaves any other to its column. */
  #copyRow(source: ByteBlock, recordStart: number, recordEnd: number): Copied {
    if (!this.#finder.find(source, recordStart, recordEnd)) return copied.not;
    const { starts, ends, kinds } = this.#finder.found;
    const { bytes, view } = source;
    const columns = this.#columns;
    const rows = this.#rows;
    const room = recordEnd - recordStart + columns.length;
    let target = rows.viewFor(room);
    let to = rows.length;
    let fits = true;
    for (let position = 0; position < columns.length; position++) {
      const column = columns[position] as ColumnCopier;
      const { place, isCanonical } = column;
      let isCopied = place >= 0 && kinds[place] === column.usualKind;
      if (isCopied) {
        const start = starts[place] as number;
        const end = ends[place] as number;
        if (isCanonical) {
          isCopied = isCanonical(bytes, start, end);
          copyBytes(view, start, end, target, to);
        } else {
          const startsWell = start < end && (!column.inKey || isVisibleAscii(bytes[start] as number));
          isCopied = startsWell && copyUntilSpecial(view, column.delimiter, start, end, target, to) === end;
        }
        if (isCopied) to += end - start;
      }
      if (!isCopied) {
        rows.length = to;
        const result = column.copy(source, rows);
        if (result === copied.not) return result;
        fits &&= result === copied.fits;
        target = rows.viewFor(room);
        to = rows.length;
      }
      target.setUint8(to++, tab);
    }
    rows.length = to - 1;
    return fits ? copied.fits : copied.value;
  }
}
