import { setImmediate } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import { type FileRange, type RecordBatch, TemporaryFile } from '@red/core/internal';
import { sizes } from '../model/sizes.js';
import { ByteList } from './byte-list.js';

/** The bytes that may still be kept in memory. Several spools can share them. */
export interface SpoolMemory {
  freeBytes: number;
}

/** Holds batches of records to be read later: in memory at first, and then in a temporary file. */
export class Spool {
  totalBytes: number = 0;
  #bytesInMemory = 0;
  readonly #partitions = new Map<object | undefined, (RecordBatch | FileRange)[]>();
  readonly #file = new TemporaryFile(
    (folder) =>
      `The records of the delivery could not be kept in ${folder}. History is unchanged. ` +
      'Make room there, or set TMPDIR.',
  );

  constructor(private readonly memory: SpoolMemory = { freeBytes: sizes.spoolMemoryBytes }) {}

  /** Any object can name a `partition`, whose batches are read back together. */
  add(batch: RecordBatch, partition?: object): void {
    const kept = this.#partitions.get(partition) ?? [];
    this.#partitions.set(partition, kept);
    const { length } = batch.bytes;
    this.totalBytes += length;
    const fits = length <= this.memory.freeBytes;
    kept.push(fits ? batch : this.#file.append(serialize(batch)));
    if (!fits) return;
    this.memory.freeBytes -= length;
    this.#bytesInMemory += length;
  }

  async *batches(partition?: object): AsyncGenerator<RecordBatch> {
    for (const kept of this.#partitions.get(partition) ?? []) {
      if ('bytes' in kept) {
        yield kept;
        continue;
      }
      // Reading is synchronous, and would otherwise keep timers, and so a cancellation, from being heard.
      await setImmediate();
      yield deserialize(this.#file.read(kept));
    }
  }

  async close(): Promise<void> {
    this.#file.close();
    this.#partitions.clear();
    this.memory.freeBytes += this.#bytesInMemory;
    this.#bytesInMemory = 0;
  }
}

const lineEnd = 0x0a;

/** Gathers records into batches. A record is added whole, or written piece by piece and then ended. */
export class BatchBuilder extends ByteList {
  #starts: number[] = [];
  #ends: number[] = [];
  #lines: number[] = [];
  /** The characters of the ended records. Where a batch ends is part of the stored checksum of objects. */
  #characters = 0;
  /** Where the open record starts, and how many more bytes than characters it has. */
  #start = 0;
  #surplus = 0;
  readonly #fullLength: number;

  constructor(maxLength: number = Number.POSITIVE_INFINITY) {
    super();
    this.#fullLength = Math.min(maxLength, sizes.spoolBatchLength);
  }

  /** The characters of the open record. */
  get recordLength(): number {
    return this.length - this.#start - this.#surplus;
  }

  /** Writes the rest of a record, and says whether the batch is full. */
  add(text: string, line: number): boolean {
    this.write(text);
    return this.endRecord(line);
  }

  override write(text: string): void {
    const start = this.length;
    super.write(text);
    this.#surplus += this.length - start - text.length;
  }

  /** Says whether the batch is full. */
  endRecord(line: number): boolean {
    this.#characters += this.recordLength;
    this.#starts.push(this.#start);
    this.#ends.push(this.length);
    this.#lines.push(line);
    this.writeByte(lineEnd);
    this.#start = this.length;
    this.#surplus = 0;
    return this.#characters >= this.#fullLength;
  }

  takeBatch(): RecordBatch {
    if (this.length === 0) this.writeByte(lineEnd);
    const batch = { bytes: this.take(), starts: this.#starts, ends: this.#ends, lines: this.#lines };
    [this.#starts, this.#ends, this.#lines] = [[], [], []];
    [this.#start, this.#characters] = [0, 0];
    return batch;
  }
}
