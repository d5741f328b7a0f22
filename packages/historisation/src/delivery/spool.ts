import { setImmediate } from 'node:timers/promises';
import { deserialize, serialize } from 'node:v8';
import type { RecordBatch } from '@red/core/internal';
import { type FileRange, TemporaryFile } from '@red/core/internal';
import { sizes } from '../model/sizes.js';

/** Holds batches of records to be read later: in memory at first, and then in a temporary file. */
export class Spool {
  totalBytes: number = 0;
  readonly #partitions = new Map<object | undefined, (RecordBatch | FileRange)[]>();
  readonly #file = new TemporaryFile(
    (folder) =>
      `The records of the delivery could not be kept in ${folder}. History is unchanged. ` +
      'Make room there, or set TMPDIR.',
  );

  /** Any object can name a `partition`, whose batches are read back together. */
  add(batch: RecordBatch, partition?: object): void {
    const kept = this.#partitions.get(partition) ?? [];
    this.#partitions.set(partition, kept);
    this.totalBytes += batch.bytes.length;
    kept.push(this.totalBytes <= sizes.spoolMemoryBytes ? batch : this.#file.append(serialize(batch)));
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
  }
}

/** Longer text is encoded faster by a call out of JavaScript than by a loop. */
const maxShortText = 64;
const anyAscii = new Uint8Array(0x80).fill(1);
const lineEnd = 0x0a;

/** Gathers records into batches. A record is added whole, or written piece by piece and then ended. */
export class BatchBuilder {
  #bytes = Buffer.allocUnsafe(1024);
  #size = 0;
  #starts: number[] = [];
  #ends: number[] = [];
  #lines: number[] = [];
  /** The characters of the ended records. Where a batch ends is part of the stored checksum of objects. */
  #length = 0;
  /** Where the open record starts, and how many more bytes than characters it has. */
  #start = 0;
  #surplus = 0;
  readonly #fullLength: number;

  constructor(maxLength: number = Number.POSITIVE_INFINITY) {
    this.#fullLength = Math.min(maxLength, sizes.spoolBatchLength);
  }

  /** The characters of the open record. */
  get recordLength(): number {
    return this.#size - this.#start - this.#surplus;
  }

  /** Writes the rest of a record, and says whether the batch is full. */
  add(text: string, line: number): boolean {
    this.write(text);
    return this.endRecord(line);
  }

  writeByte(byte: number): void {
    this.#roomFor(1)[this.#size++] = byte;
  }

  write(text: string): void {
    if (this.writeAscii(text, anyAscii)) return;
    // No character takes more than three bytes, but a huge text should not get three times its room.
    const room = text.length < 2 ** 16 ? 3 * text.length : Buffer.byteLength(text);
    const count = this.#roomFor(room).write(text, this.#size);
    this.#size += count;
    this.#surplus += count - text.length;
  }

  /** Writes a short text if `allowed` has a 1 for each of its character codes. Otherwise it gives false. */
  writeAscii(text: string, allowed: Uint8Array): boolean {
    const { length } = text;
    if (length > maxShortText) return false;
    const bytes = this.#roomFor(length);
    const start = this.#size;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f || allowed[code] === 0) return false;
      bytes[start + index] = code;
    }
    this.#size = start + length;
    return true;
  }

  /** Says whether the batch is full. */
  endRecord(line: number): boolean {
    this.#length += this.recordLength;
    this.#starts.push(this.#start);
    this.#ends.push(this.#size);
    this.#lines.push(line);
    this.writeByte(lineEnd);
    this.#start = this.#size;
    this.#surplus = 0;
    return this.#length >= this.#fullLength;
  }

  take(): RecordBatch {
    if (this.#size === 0) this.writeByte(lineEnd);
    const bytes = Buffer.from(this.#bytes.subarray(0, this.#size));
    const batch = { bytes, starts: this.#starts, ends: this.#ends, lines: this.#lines };
    [this.#starts, this.#ends, this.#lines] = [[], [], []];
    [this.#size, this.#start, this.#length] = [0, 0, 0];
    return batch;
  }

  #roomFor(count: number): Buffer {
    if (this.#size + count > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#size + count, 2 * this.#bytes.length));
      this.#bytes.copy(larger, 0, 0, this.#size);
      this.#bytes = larger;
    }
    return this.#bytes;
  }
}
