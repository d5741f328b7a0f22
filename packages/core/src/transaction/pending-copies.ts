import { type BinaryRows, binaryHeader, binaryTrailer } from '../sql/binary-copy.js';

interface Copy {
  readonly target: string;
  readonly format: 'text' | 'binary';
  readonly chunks: Uint8Array[];
}

const flushBytes = 4 * 1024 * 1024;

/** Buffers rows by table, so that callers can work in small batches and Postgres still gets few, large COPYs. */
export class PendingCopies {
  readonly #copies = new Map<string, Copy>();
  #bytes = 0;

  /** Returns true if the buffer is full and should be sent. */
  add(target: string, rows: string | BinaryRows): boolean {
    const format = typeof rows === 'string' ? 'text' : 'binary';
    const chunk = typeof rows === 'string' ? Buffer.from(rows) : rows.content;
    const name = format + target;
    if (!this.#copies.get(name)?.chunks.push(chunk))
      this.#copies.set(name, { target, format, chunks: [chunk] });
    this.#bytes += chunk.length;
    return this.#bytes >= flushBytes;
  }

  take(): Copy[] {
    const copies = [...this.#copies.values()];
    this.#copies.clear();
    this.#bytes = 0;
    return copies.map((copy) =>
      copy.format === 'text' ? copy : { ...copy, chunks: [binaryHeader, ...copy.chunks, binaryTrailer] },
    );
  }
}
