import {
  type ByteBlock,
  byteBlock,
  copyBytes,
  copyUntilSpecial,
  type FieldFinder,
  fieldKinds,
  nullField,
  type RecordFrame,
} from '@red/core/internal';
import { ByteList } from '../../delivery/byte-list.js';
import type { ColumnReader } from '../../delivery/column-reader.js';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import type { RecordTemplate } from '../../model/records/record-template.js';
import type { ChangedRecords } from './changed-records.js';
import { ColumnCopier, type Copied, copied, isVisibleAscii } from './column-copier.js';
import { DatedRecord, type ReadRecord, RowRecord } from './row-record.js';

const tab = 0x09;
/** All columns together remember so many dates. */
const maxDates = 200_000;

/** What the fields beside a record's row do. */
export interface ControlFields {
  /** The readers of the date and of the sequence number. Empty unless records have their own dates. */
  readonly dating: readonly ColumnReader[];
  /** The position of the field that can mark a deletion, or -1. */
  readonly markerPlace: number;
  isDeleteMarker(given: unknown): boolean;
}

/** Turns the bytes of records into the bytes of their rows, and learns the template that writes those records again. */
export class RowCopier {
  readonly #finder: FieldFinder;
  readonly #columns: readonly ColumnCopier[];
  readonly #control: ControlFields;
  readonly #dating: readonly ColumnCopier[];
  /** For each field, the position of its column, or -1. */
  readonly #positions: readonly number[];
  readonly #hasTemplate: boolean;
  readonly #rows = new ByteList();
  /** A longer row is left to `readOther`. */
  readonly #maxBytes: number;
  #lastDate = '';

  constructor(
    finder: FieldFinder,
    readers: readonly ColumnReader[],
    control: ControlFields,
    maxBytes: number,
  ) {
    this.#maxBytes = maxBytes;
    this.#finder = finder;
    this.#control = control;
    const dateColumns = [...readers, ...control.dating].filter(({ column }) => column.type === 'date').length;
    const copierOf = (reader: ColumnReader): ColumnCopier =>
      new ColumnCopier(reader, finder, maxDates / dateColumns);
    this.#columns = readers.map(copierOf);
    this.#dating = control.dating.map(copierOf);
    const places = readers.map(({ place }) => place);
    this.#positions = Array.from({ length: finder.found.width }, (_, place) => places.indexOf(place));
    this.#hasTemplate = finder.frame !== undefined && !this.#positions.includes(-1);
  }

  /** `readOther` gets the index in `changed` of each record that is irregular or has a problem. */
  copy(changed: ChangedRecords, readOther: (index: number) => ParsedRecord): ReadRecord[] {
    const { batch, firstOrdinal, indexes, fingerprints } = changed;
    const rows = this.#rows;
    const source = byteBlock(batch.bytes, batch.ends[indexes.at(-1) ?? 0]);
    const isDated = this.#dating.length > 0;
    const Record = isDated ? DatedRecord : RowRecord;
    const records = indexes.map((index, at) => {
      const [start, from, to] = [rows.length, batch.starts[index] as number, batch.ends[index] as number];
      if (!this.#finder.find(source, from, to)) return readOther(at);
      const deletes = this.#isDeletion(source);
      const result = !deletes
        ? this.#copyRow(source, to - from)
        : isDated
          ? this.#copyKey(source)
          : copied.not;
      if (result !== copied.not && rows.length - start <= this.#maxBytes) {
        const [ordinal, line] = [firstOrdinal + index, batch.lines[index] as number];
        const fits = result === copied.fits && this.#hasTemplate && !isDated;
        const record = new Record(
          ordinal,
          line,
          fingerprints?.[at],
          batch,
          index,
          source,
          start,
          rows.length,
          fits,
        );
        if (!(record instanceof DatedRecord) || this.#copyDating(source, record, deletes)) return record;
      }
      rows.length = start;
      return readOther(at);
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

  #isDeletion({ bytes }: ByteBlock): boolean {
    const { markerPlace, isDeleteMarker } = this.#control;
    const { found } = this.#finder;
    if (markerPlace < 0 || found.kinds[markerPlace] === fieldKinds.absent) return false;
    return isDeleteMarker(found.value(markerPlace, bytes));
  }

  /** The row of a deletion has only the key. */
  #copyKey(source: ByteBlock): Copied {
    const rows = this.#rows;
    for (const column of this.#columns) {
      if (!column.inKey) rows.write(nullField);
      else if (column.copy(source, rows) === copied.not) return copied.not;
      rows.writeByte(tab);
    }
    rows.length--;
    return copied.value;
  }

  /** Appends the date and the sequence number to the row, and says whether both could be copied. */
  #copyDating(source: ByteBlock, record: DatedRecord, deletes: boolean): boolean {
    const rows = this.#rows;
    rows.writeByte(tab);
    if (this.#dating[0]?.copy(source, rows) === copied.not) return false;
    record.date = this.#dateAt(record.end + 1);
    // A date in the last year may stand for the open end.
    if (record.date.startsWith('9999')) return false;
    record.dateEnd = rows.length;
    rows.writeByte(tab);
    if (this.#dating[1]?.copy(source, rows) === copied.not) return false;
    record.sequenceEnd = rows.length;
    record.deletes = deletes;
    return true;
  }

  /** The date at the end of the rows. Neighbouring records often have the same, and then share its string. */
  #dateAt(start: number): string {
    const [bytes, length, last] = [this.#rows.roomFor(0), this.#rows.length - start, this.#lastDate];
    let at = last.length === length ? length - 1 : length;
    while (at >= 0 && bytes[start + at] === last.charCodeAt(at)) at--;
    if (at >= 0) this.#lastDate = bytes.toString('latin1', start, start + length);
    return this.#lastDate;
  }

  /** The hot loop of a first load. It copies a canonical field itself, and leaves any other to its column. */
  #copyRow(source: ByteBlock, recordBytes: number): Copied {
    const { starts, ends, kinds } = this.#finder.found;
    const { bytes, view } = source;
    const columns = this.#columns;
    const rows = this.#rows;
    const room = recordBytes + columns.length;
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
