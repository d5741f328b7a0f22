import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { RecordBatch } from '@red/core';

const memoryBytes = 64 * 1024 * 1024;

/**
 * Holds the records of a source that can be read only once. Beyond 64 MB they go to a temporary file, which is
 * unlinked at once so that it cannot outlive the process.
 */
export class Spool {
  totalBytes: number = 0;
  readonly #held: RecordBatch[] = [];
  readonly #spilledSizes: number[] = [];
  #file: FileHandle | undefined;

  async add(batch: RecordBatch): Promise<void> {
    this.totalBytes += batch.bytes.length;
    if (this.totalBytes <= memoryBytes) {
      this.#held.push(batch);
      return;
    }
    if (!this.#file) {
      const path = join(tmpdir(), `red-${randomUUID()}`);
      this.#file = await open(path, 'ax+', 0o600);
      await unlink(path);
    }
    const bytes = serialize(batch);
    await this.#file.appendFile(bytes);
    this.#spilledSizes.push(bytes.length);
  }

  async *batches(): AsyncGenerator<RecordBatch> {
    yield* this.#held;
    let position = 0;
    for (const size of this.#spilledSizes) {
      const { buffer } = await (this.#file as FileHandle).read(Buffer.alloc(size), 0, size, position);
      position += size;
      yield deserialize(buffer);
    }
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }
}

/** Gathers records that have no line ends in them into batches. */
export class BatchBuilder {
  #texts: string[] = [];
  #lines: number[] = [];
  #length = 0;

  /** Says whether the batch is full. */
  add(text: string, line: number): boolean {
    this.#texts.push(text);
    this.#lines.push(line);
    this.#length += text.length;
    return this.#length >= 512 * 1024;
  }

  take(): RecordBatch {
    const joined = `${this.#texts.join('\n')}\n`;
    const bytes = Buffer.from(joined);
    const starts: number[] = [];
    const ends: number[] = [];
    let start = 0;
    for (const text of this.#texts) {
      const end = bytes.length === joined.length ? start + text.length : bytes.indexOf(10, start);
      starts.push(start);
      ends.push(end);
      start = end + 1;
    }
    const batch = { bytes, starts, ends, lines: this.#lines };
    [this.#texts, this.#lines, this.#length] = [[], [], 0];
    return batch;
  }
}
