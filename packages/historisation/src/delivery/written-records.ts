import { createHash } from 'node:crypto';
import type { TextSource } from '@red/core';
import type { RecordBatch, ValueFormat } from '@red/core/internal';
import type { DeliveryExtract } from './delivery.js';
import { ObjectRecords, writeText, writeValue } from './object-records.js';
import { BatchBuilder } from './spool.js';

/** Takes each record as an object, or field by field in the order of the header. The two give the same. */
export class RecordWriter {
  readonly #builder = new BatchBuilder();
  #line = 0;
  #place = 0;

  constructor(private readonly records: ObjectRecords) {}

  object(record: object): void {
    this.records.write(this.#builder, record, this.#line + 1);
    this.endRecord();
  }

  /** `undefined` is a property that the record lacks. */
  value(value: unknown): void {
    writeValue(this.#builder, this.#place++, value);
  }

  /** A string that is still UTF-8. */
  text(bytes: Buffer, start: number, end: number): void {
    writeText(this.#builder, this.#place++, bytes, start, end);
  }

  /** The fields must fit the limit of a record. */
  endRecord(): void {
    this.#place = 0;
    this.#builder.endRecord(++this.#line);
  }

  takeBatch(): RecordBatch {
    return this.#builder.takeBatch();
  }
}

export interface WrittenRecords extends Pick<DeliveryExtract, 'header' | 'totalBytes' | 'groupedByKey'> {
  readonly valueFormat: ValueFormat;
  /** It must give the same records each time, and cannot use the database. */
  batches(writer: RecordWriter): Iterable<RecordBatch>;
}

/** Partial objects that a load reads in place, like a file. So the next ones are made while Postgres writes. */
export function writtenRecords({ batches: write, header, ...facts }: WrittenRecords): TextSource {
  async function open(): Promise<DeliveryExtract> {
    const [records, hash] = [new ObjectRecords(true), createHash('sha256')];
    records.declare(header);
    async function* batches(): AsyncGenerator<RecordBatch> {
      for (const batch of write(new RecordWriter(records))) {
        hash.update(batch.bytes);
        yield batch;
      }
    }
    const checksum = (): string => hash.copy().digest('hex');
    return { ...records.readers(), ...facts, batches: batches(), checksum, close: async () => {} };
  }
  return { repeatable: true, open };
}
