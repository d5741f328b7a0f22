import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, openSync, readSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RedError } from './red-error.js';

export interface FileRange {
  readonly position: number;
  readonly size: number;
}

/**
 * A file that is made by its first write, and unlinked at once so that it cannot outlive the process. It is written
 * synchronously, so that a slow disk slows the sender down.
 */
export class TemporaryFile {
  readonly #failure: (folder: string) => string;
  #descriptor: number | undefined;
  #size = 0;

  /** `failure` gives the message for a folder that is missing, closed or full. */
  constructor(failure: (folder: string) => string) {
    this.#failure = failure;
  }

  append(bytes: Uint8Array): FileRange {
    try {
      if (this.#descriptor === undefined) {
        const path = join(tmpdir(), `red-${randomUUID()}`);
        this.#descriptor = openSync(path, 'ax+', 0o600);
        unlinkSync(path);
      }
      appendFileSync(this.#descriptor, bytes);
    } catch (cause) {
      throw new RedError('TEMPORARY_FILE_FAILED', this.#failure(tmpdir()), { cause });
    }
    this.#size += bytes.length;
    return { position: this.#size - bytes.length, size: bytes.length };
  }

  read({ position, size }: FileRange): Buffer {
    const bytes = Buffer.alloc(size);
    readSync(this.#descriptor as number, bytes, 0, size, position);
    return bytes;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    // The system gives its number to the next file that anybody opens.
    this.#descriptor = undefined;
  }
}
