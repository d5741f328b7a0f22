import { randomUUID } from 'node:crypto';
import { appendFileSync, closeSync, openSync, readSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RedError } from '@red/core';

interface Held {
  readonly lines: readonly string[];
  readonly length: number;
}

interface Spilled {
  readonly position: number;
  readonly size: number;
}

/**
 * Parts of a result that a reader has not come to yet. What exceeds `mostHeld` characters waits in a temporary file,
 * which is unlinked at once. It is written synchronously, so that a slow disk slows the sender down.
 */
export class Backlog {
  readonly #mostHeld: number;
  readonly #parts: (Held | Spilled)[] = [];
  #held = 0;
  #file: number | undefined;
  #fileSize = 0;

  constructor(mostHeld: number = 2 ** 25) {
    this.#mostHeld = mostHeld;
  }

  add(lines: readonly string[]): void {
    if (this.#held > this.#mostHeld) {
      this.#parts.push(this.#spill(Buffer.from(lines.join('\n'))));
      return;
    }
    // Beside its text, each line costs a string of its own.
    const length = lines.reduce((sum, line) => sum + line.length + 40, 0);
    this.#held += length;
    this.#parts.push({ lines, length });
  }

  take(): readonly string[] | undefined {
    const part = this.#parts.shift();
    if (!part || 'lines' in part) {
      this.#held -= part?.length ?? 0;
      return part?.lines;
    }
    const bytes = Buffer.alloc(part.size);
    readSync(this.#file as number, bytes, 0, part.size, part.position);
    return bytes.toString().split('\n');
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
  }

  #spill(bytes: Buffer): Spilled {
    try {
      if (this.#file === undefined) {
        const path = join(tmpdir(), `red-${randomUUID()}`);
        this.#file = openSync(path, 'ax+', 0o600);
        unlinkSync(path);
      }
      appendFileSync(this.#file, bytes);
    } catch (cause) {
      throw new RedError(
        'TEMPORARY_FILE_FAILED',
        `Rows that the stream's reader has not come to could not be kept in ${tmpdir()}. ` +
          'Make room there, set TMPDIR, or read fewer rows.',
        { cause },
      );
    }
    this.#fileSize += bytes.length;
    return { position: this.#fileSize - bytes.length, size: bytes.length };
  }
}
