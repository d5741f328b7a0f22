import { type FileRange, TemporaryFile } from '@red/core/internal';
import type { Position } from '../model/position.js';
import { sizes } from '../model/sizes.js';
import { lengthBytes } from './entries.js';

type Block = Buffer | FileRange;

/** Whole source transactions, in the order of their commits. Close it after use. */
export interface Batch {
  /** With this batch, history has every transaction that committed before this position. */
  readonly end: Position;
  /** The business time of its last transaction. */
  readonly time: number | undefined;
  /** The place and time of the last commit that the stream has had. */
  readonly lastCommit: string | undefined;
  readonly blockCount: number;
  readonly bytes: number;
  block(index: number): Buffer;
  close(): void;
}

/** Gathers the entries of transactions into batches. A transaction is never split, however large it is. */
export class ChangeBuffer {
  readonly #sealed: Batch[] = [];
  #sealedBytes = 0;
  #blocks: Block[] = [];
  #filling: Buffer = Buffer.alloc(0);
  #filled = 0;
  /** The size of all entries that are not sealed. */
  #bytes = 0;
  /** How many of those belong to transactions that have committed. */
  #committedBytes = 0;
  #endsAtCommit = false;
  #lastCommit: string | undefined;
  #file: TemporaryFile | undefined;

  /** `end` and `time` are those of the last commit. */
  constructor(
    private end: Position,
    private time: number | undefined,
  ) {}

  /** The size of the committed transactions that wait. */
  get waitingBytes(): number {
    return this.#sealedBytes + this.#committedBytes;
  }

  /** Whether the next batch can grow no more. */
  get hasSealed(): boolean {
    return this.#sealed.length > 0;
  }

  add(source: Buffer, start: number = 0): void {
    const size = lengthBytes + source.length - start;
    if (this.#filled + size > this.#filling.length) {
      if (this.#bytes - this.#committedBytes + size > sizes.batchBytes) this.#spill();
      this.#closeBlock();
      this.#filling = Buffer.allocUnsafeSlow(Math.max(size, sizes.blockBytes));
    }
    this.#filling.writeUInt32BE(size - lengthBytes, this.#filled);
    source.copy(this.#filling, this.#filled + lengthBytes, start);
    this.#filled += size;
    this.#bytes += size;
  }

  /** Gives the open transaction a batch of its own. */
  isolate(): void {
    if (this.#committedBytes > 0) this.#seal();
    this.#endsAtCommit = true;
  }

  commit(end: Position, time: number, identity: string): void {
    this.#lastCommit = identity;
    [this.end, this.time, this.#committedBytes] = [end, time, this.#bytes];
    if (this.#endsAtCommit || this.#bytes >= sizes.batchBytes) this.#seal();
    this.#endsAtCommit = false;
  }

  /** No further transaction commits before this position. */
  passTo(position: Position): void {
    if (position > this.end) this.end = position;
  }

  /** The oldest batch, or else all that has committed, which may be nothing. */
  take(): Batch {
    const sealed = this.#sealed.shift();
    this.#sealedBytes -= sealed?.bytes ?? 0;
    return sealed ?? this.#cut();
  }

  close(): void {
    for (const batch of this.#sealed.splice(0)) batch.close();
    this.#file?.close();
  }

  #seal(): void {
    this.#sealedBytes += this.#committedBytes;
    this.#sealed.push(this.#cut());
  }

  #spill(): void {
    this.isolate();
    if (this.#file) return;
    const file = new TemporaryFile(
      (folder) =>
        `A large transaction could not be kept in ${folder}. Nothing is lost. Make room there, or set TMPDIR.`,
    );
    this.#file = file;
    this.#blocks = this.#blocks.map((block) => file.append(block as Buffer));
  }

  #closeBlock(): void {
    const block = this.#filling.subarray(0, this.#filled);
    if (block.length > 0) this.#blocks.push(this.#file?.append(block) ?? block);
    [this.#filling, this.#filled] = [this.#filling.subarray(this.#filled), 0];
  }

  /** Takes the committed entries out. A transaction with a file is alone, so the cut is never inside the file. */
  #cut(): Batch {
    const { end, time } = this;
    const bytes = this.#committedBytes;
    if (bytes > 0) this.#closeBlock();
    const blocks: Block[] = [];
    for (let left = bytes; left > 0; ) {
      const block = this.#blocks[blocks.length] as Block;
      const size = 'size' in block ? block.size : block.length;
      if (size > left && !('size' in block))
        this.#blocks.splice(blocks.length, 1, block.subarray(0, left), block.subarray(left));
      blocks.push(this.#blocks[blocks.length] as Block);
      left -= size;
    }
    const file = bytes > 0 ? this.#file : undefined;
    if (file) this.#file = undefined;
    this.#blocks = this.#blocks.slice(blocks.length);
    [this.#bytes, this.#committedBytes] = [this.#bytes - bytes, 0];
    return {
      lastCommit: this.#lastCommit,
      ...{ end, time, bytes, blockCount: blocks.length },
      block(index) {
        const block = blocks[index] as Block;
        return 'size' in block ? (file as TemporaryFile).read(block) : block;
      },
      close: () => file?.close(),
    };
  }
}
