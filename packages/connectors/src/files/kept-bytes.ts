import { type FileRange, TemporaryFile } from '@red/core/internal';

const maxBytesInMemory = 16 * 2 ** 20;

/** Keeps bytes to be read again: in memory at first, and all of them in a temporary file once they are many. */
export class KeptBytes {
  size: number = 0;
  #inMemory: Buffer[] | undefined = [];
  readonly #file = new TemporaryFile(
    (folder) =>
      `A copy of the source could not be kept in ${folder}. Nothing was loaded. Make room there, or set TMPDIR.`,
  );

  append(bytes: Buffer): FileRange {
    this.size += bytes.length;
    if (this.#inMemory && this.size > maxBytesInMemory) {
      for (const part of this.#inMemory) this.#file.append(part);
      this.#inMemory = undefined;
    }
    if (this.#inMemory) this.#inMemory.push(bytes);
    else this.#file.append(bytes);
    return { position: this.size - bytes.length, size: bytes.length };
  }

  read({ position, size }: FileRange): Buffer {
    const end = Math.min(position + size, this.size);
    if (!this.#inMemory) return this.#file.read({ position, size: Math.max(0, end - position) });
    if (this.#inMemory.length !== 1) this.#inMemory = [Buffer.concat(this.#inMemory)];
    return (this.#inMemory[0] as Buffer).subarray(position, end);
  }

  close(): void {
    this.#file.close();
  }
}
