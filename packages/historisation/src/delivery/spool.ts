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

/** Gathers records into batches. */
export class BatchBuilder {
  #texts: string[] = [];
  #lines: number[] = [];
  #length = 0;
  readonly #fullLength: number;

  constructor(maxLength: number = Number.POSITIVE_INFINITY) {
    this.#fullLength = Math.min(maxLength, sizes.spoolBatchLength);
  }

  /** Says whether the batch is full. */
  add(text: string, line: number): boolean {
    this.#texts.push(text);
    this.#lines.push(line);
    this.#length += text.length;
    return this.#length >= this.#fullLength;
  }

  take(): RecordBatch {
    const joined = `${this.#texts.join('\n')}\n`;
    const bytes = Buffer.from(joined);
    const starts: number[] = [];
    const ends: number[] = [];
    let start = 0;
    for (const text of this.#texts) {
      const end = start + (bytes.length === joined.length ? text.length : Buffer.byteLength(text));
      starts.push(start);
      ends.push(end);
      start = end + 1;
    }
    const batch = { bytes, starts, ends, lines: this.#lines };
    [this.#texts, this.#lines, this.#length] = [[], [], 0];
    return batch;
  }
}
