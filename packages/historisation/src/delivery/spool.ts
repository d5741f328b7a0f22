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
  readonly #piles = new Map<object | undefined, (RecordBatch | { position: number; size: number })[]>();
  #fileBytes = 0;
  #file: FileHandle | undefined;

  /** Batches are read back by `pile`, which is any object. */
  async add(batch: RecordBatch, pile?: object): Promise<void> {
    const kept = this.#piles.get(pile) ?? [];
    this.#piles.set(pile, kept);
    this.totalBytes += batch.bytes.length;
    if (this.totalBytes <= memoryBytes) {
      kept.push(batch);
      return;
    }
    if (!this.#file) {
      const path = join(tmpdir(), `red-${randomUUID()}`);
      this.#file = await open(path, 'ax+', 0o600);
      await unlink(path);
    }
    const bytes = serialize(batch);
    await this.#file.appendFile(bytes);
    kept.push({ position: this.#fileBytes, size: bytes.length });
    this.#fileBytes += bytes.length;
  }

  async *batches(pile?: object): AsyncGenerator<RecordBatch> {
    for (const kept of this.#piles.get(pile) ?? []) {
      if ('bytes' in kept) {
        yield kept;
        continue;
      }
      const { position, size } = kept;
      yield deserialize(
        (await (this.#file as FileHandle).read(Buffer.alloc(size), 0, size, position)).buffer,
      );
    }
  }

  async close(): Promise<void> {
    await this.#file?.close();
  }
}

/** Gathers records into batches. */
export class BatchBuilder {
  #texts: string[] = [];
  #lines: number[] = [];
  #length = 0;
  readonly #fullLength: number;

  constructor(mostLength: number = Number.POSITIVE_INFINITY) {
    this.#fullLength = Math.min(mostLength, 512 * 1024);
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
