import { type ByteBlock, byteBlock, copyBytes } from '@red/core/internal';

/** Longer text is encoded faster by a call out of JavaScript than by a loop. */
const maxShortText = 64;
const anyAscii = new Uint8Array(0x80).fill(1);

/** Bytes that grow at their end. A hot loop may ask for room, write to the buffer itself, and then set `length`. */
export class ByteList {
  length: number = 0;
  #bytes: Buffer = Buffer.allocUnsafeSlow(1024);
  #view: DataView = new DataView(this.#bytes.buffer);

  /** Gives the buffer, with room for `count` more bytes. */
  roomFor(count: number): Buffer {
    if (this.length + count > this.#bytes.length) this.#grow(count);
    return this.#bytes;
  }

  /** The same as a view, with the spare room that `copyBytes` needs. */
  viewFor(count: number): DataView {
    this.roomFor(count + 3);
    return this.#view;
  }

  writeByte(byte: number): void {
    this.roomFor(1)[this.length++] = byte;
  }

  writeBytes(source: ByteBlock, start: number, end: number): void {
    this.length = copyBytes(source.view, start, end, this.viewFor(end - start), this.length);
  }

  write(text: string): void {
    if (this.writeAscii(text, anyAscii)) return;
    // No character takes more than three bytes, but a huge text should not get three times its room.
    const room = text.length < 2 ** 16 ? 3 * text.length : Buffer.byteLength(text);
    this.length += this.roomFor(room).write(text, this.length);
  }

  /** Writes a short text if `allowed` has a 1 for each of its character codes. Otherwise it gives false. */
  writeAscii(text: string, allowed: Uint8Array): boolean {
    const { length } = text;
    if (length > maxShortText) return false;
    const bytes = this.roomFor(length);
    const start = this.length;
    for (let index = 0; index < length; index++) {
      const code = text.charCodeAt(index);
      if (code > 0x7f || allowed[code] === 0) return false;
      bytes[start + index] = code;
    }
    this.length = start + length;
    return true;
  }

  /** The same for bytes, of any length. */
  copyAscii(source: Buffer, start: number, end: number, allowed: Uint8Array): boolean {
    const bytes = this.roomFor(end - start);
    let to = this.length;
    for (let at = start; at < end; at++) {
      const code = source[at] as number;
      if (code > 0x7f || allowed[code] === 0) return false;
      bytes[to++] = code;
    }
    this.length = to;
    return true;
  }

  /** Empties the list. The result shares its memory, and lasts only until the next write. */
  takeView(): Buffer {
    const view = this.#bytes.subarray(0, this.length);
    this.length = 0;
    return view;
  }

  take(): Buffer {
    return Buffer.from(this.takeView());
  }

  takeBlock(): ByteBlock {
    const end = this.length;
    this.viewFor(0);
    this.length += 3;
    return byteBlock(this.take(), end);
  }

  /** The bytes so far. It lasts only until the next write. */
  block(): ByteBlock {
    const view = this.viewFor(0);
    return { bytes: this.#bytes, view };
  }

  #grow(count: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(this.length + count, 2 * this.#bytes.length));
    this.#bytes.copy(larger, 0, 0, this.length);
    this.#bytes = larger;
    this.#view = new DataView(larger.buffer);
  }
}
