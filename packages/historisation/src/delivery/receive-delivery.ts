import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { ObjectSource, TextSource } from '@red/core';
import {
  type BatchedObjects,
  type ChangeLogLoad,
  type ColumnBatch,
  type RecordBatch,
  type SplitFields,
  throwIfCancelled,
  unlessCancelled,
} from '@red/core/internal';
import { type Delivery, type DeliveryExtract, guarded, type Received, sourceFailure } from './delivery.js';
import { ObjectRecords } from './object-records.js';
import { BatchBuilder, Spool, type SpoolMemory } from './spool.js';
import { type Transform, type TransformOptions, transformed } from './transformed.js';

export interface ReceiveOptions extends TransformOptions {
  readonly signal: AbortSignal | undefined;
  readonly memory: SpoolMemory;
  readonly transform: Transform | undefined;
  isKnownName(name: string): boolean;
  readonly readsNumbers: boolean;
  hasDecimalMark(name: string): boolean;
  readonly tableName: string;
  readonly load?: ChangeLogLoad;
  onRecords(records: number, bytes: number): void;
}

function isTextSource(source: ObjectSource | TextSource): source is TextSource {
  return 'repeatable' in source && typeof source.open === 'function';
}

/**
 * A file is read in place. Everything else is read to its end first, so that no transaction waits for a slow
 * source and an application's code is free to use the database.
 */
export function receiveDelivery(
  source: ObjectSource | TextSource,
  options: ReceiveOptions,
): Promise<Delivery> {
  return isTextSource(source) ? receiveText(source, options) : receiveObjects(source, options);
}

/** Replaces a delivery with its transformed records, if there is a transform. That too happens before the transaction. */
export async function transformDelivery(delivery: Delivery, options: ReceiveOptions): Promise<Delivery> {
  const { transform } = options;
  if (!transform) return delivery;
  const extract = await delivery.open();
  try {
    return await spooled(options, (add) => transformed(extract, transform, options, add));
  } finally {
    await extract.close();
    await delivery.close();
  }
}

async function receiveText(source: TextSource, options: ReceiveOptions): Promise<Delivery> {
  async function open(): Promise<DeliveryExtract> {
    const extract = await source.open(options.signal, options).catch((error: unknown) => {
      throw sourceFailure('The source could not be opened', error);
    });
    const { header, valueFormat, totalBytes, detectsCutRecords } = extract;
    const { original, groupedByKey, omitsEmpty } = extract as DeliveryExtract;
    return {
      ...(original && { original }),
      groupedByKey,
      omitsEmpty,
      header,
      valueFormat,
      // A source that is not repeatable may know it only after its last record.
      get dialect() {
        return extract.dialect;
      },
      totalBytes,
      detectsCutRecords,
      batches: guarded(extract.batches),
      fields: extract.fields.bind(extract),
      finder: (extract.fields as SplitFields).finder,
      checksum: () => extract.checksum(),
      hasFinalLineEnd: () => extract.hasFinalLineEnd?.(),
      close: () => extract.close(),
    };
  }
  if (source.repeatable) return { open, close: async () => {} };

  return spooled(options, async (add) => {
    const extract = await open();
    try {
      for await (const batch of extract.batches) await add(batch);
      return { ...extract, checksum: extract.checksum() };
    } finally {
      await extract.close();
    }
  });
}

function receiveObjects(source: ObjectSource, options: ReceiveOptions): Promise<Delivery> {
  return spooled(options, async (add) => {
    const records = new ObjectRecords(options.isPartial);
    const builder = new BatchBuilder();
    const hash = createHash('sha256');
    const flush = (): Promise<void> => {
      const batch = builder.takeBatch();
      if (!source.checksum) hash.update(batch.bytes);
      return add(batch);
    };
    let line = 0;
    function isFull(record: object): boolean {
      records.write(builder, record, ++line);
      return builder.endRecord(line);
    }
    async function addAll(objects: Iterable<object>): Promise<void> {
      for (const record of objects) if (isFull(record)) await flush();
    }
    async function addColumns({ length, columns }: ColumnBatch): Promise<void> {
      const [values, places] = [Object.values(columns), records.declare(Object.keys(columns))];
      for (let index = 0; index < length; index++) {
        records.writeRow(builder, values, places, index, ++line);
        if (builder.endRecord(line)) await flush();
      }
    }
    try {
      const batches = (source as BatchedObjects)[Symbol.asyncIterator]?.inBatches?.();
      if (batches) {
        for await (const batch of batches) {
          throwIfCancelled(options.signal);
          await ('columns' in batch ? addColumns(batch) : addAll(batch));
        }
      } else if (Symbol.asyncIterator in source) {
        for await (const record of source) {
          throwIfCancelled(options.signal);
          if (isFull(record)) await flush();
        }
      } else await addAll(source);
    } catch (error) {
      throw sourceFailure(`The source failed after ${line} records`, error);
    }
    await flush();
    records.declare(source.header?.() ?? []);
    return {
      ...records.readers(),
      valueFormat: source.valueFormat ?? {},
      checksum: source.checksum?.() ?? hash.update(JSON.stringify(records.header)).digest('hex'),
    };
  });
}

/** Keeps the batches that `fill` makes, so that they can be read as often as needed. */
export async function spooled(
  { signal, memory, onRecords }: ReceiveOptions,
  fill: (add: (batch: RecordBatch) => Promise<void>) => Promise<Received>,
): Promise<Delivery> {
  const spool = new Spool(memory);
  let records = 0;
  try {
    const filling = fill(async (batch) => {
      throwIfCancelled(signal);
      // A synchronous source would otherwise keep timers, and so a cancellation, from being heard.
      if (records > 0) await setImmediate();
      throwIfCancelled(signal);
      spool.add(batch);
      records += batch.lines.length;
      onRecords(records, spool.totalBytes);
    });
    const { checksum, renumber, ...received } = await unlessCancelled(filling, signal);
    return {
      open: async () => ({
        ...received,
        totalBytes: spool.totalBytes,
        batches: renumber ? renumbered(spool.batches(), renumber) : spool.batches(),
        checksum: () => checksum,
        close: async () => {},
      }),
      close: () => spool.close(),
    };
  } catch (error) {
    await spool.close();
    throw error;
  }
}

async function* renumbered(
  batches: AsyncIterable<RecordBatch>,
  lineOf: (line: number) => number,
): AsyncGenerator<RecordBatch> {
  for await (const batch of batches) yield { ...batch, lines: batch.lines.map(lineOf) };
}
