import type { FieldFinder, RecordFrame, ValueFormat } from '@red/core/internal';
import { ByteList } from '../../delivery/byte-list.js';
import type { ColumnReader } from '../../delivery/column-reader.js';
import type { ParsedRecord } from '../../delivery/parsed-record.js';
import type { RecordTemplate } from '../../model/records/record-template.js';
import type { ChangedRecords } from '../skip/changed-records.js';
import { ColumnCopier, copied } from './column-copier.js';
import { type ReadRecord, RowRecord } from './row-record.js';

const tab = 0x09;
const notYet = Buffer.alloc(0);

/** Turns the bytes of records into the bytes of their rows, and learns the template that writes those records again. */
export class RowCopier {
  readonly #finder: FieldFinder;
  readonly #columns: readonly ColumnCopier[];
  /** For each field, the position of its column, or -1. */
  readonly #positions: readonly number[];
  readonly #hasTemplate: boolean;
  readonly #rows = new ByteList();

  constructor(finder: FieldFinder, readers: readonly ColumnReader[], valueFormat: ValueFormat) {
    this.#finder = finder;
    this.#columns = readers.map((reader) => new ColumnCopier(reader, finder, valueFormat));
    const places = readers.map(({ place }) => place);
    this.#positions = Array.from({ length: finder.found.width }, (_, place) => places.indexOf(place));
    this.#hasTemplate = finder.frame !== undefined && !this.#positions.includes(-1);
  }

  /** `readOther` gets the index in `changed` of each record that is irregular or has a problem. */
  copy(changed: ChangedRecords, readOther: (index: number) => ParsedRecord): ReadRecord[] {
    const { batch, firstOrdinal, indexes, fingerprints } = changed;
    const rows = this.#rows;
    const records = indexes.map((index, at) => {
      const start = rows.length;
      const result = this.#copyRow(batch.bytes, batch.starts[index] as number, batch.ends[index] as number);
      if (result === copied.not) {
        rows.length = start;
        return readOther(at);
      }
      const [ordinal, line] = [firstOrdinal + index, batch.lines[index] as number];
      const fits = result === copied.fits && this.#hasTemplate;
      return new RowRecord(ordinal, line, fingerprints?.[at], batch, index, notYet, start, rows.length, fits);
    });
    const bytes = rows.take();
    for (const record of records) if (record instanceof RowRecord) record.bytes = bytes;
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

  #copyRow(bytes: Buffer, start: number, end: number): number {
    if (!this.#finder.find(bytes, start, end)) return copied.not;
    const columns = this.#columns;
    let least: number = copied.fits;
    for (let position = 0; position < columns.length && least !== copied.not; position++) {
      if (position > 0) this.#rows.writeByte(tab);
      least = Math.min(least, (columns[position] as ColumnCopier).copy(bytes, this.#rows));
    }
    return least;
  }
}
