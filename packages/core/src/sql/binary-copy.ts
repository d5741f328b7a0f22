import { type ByteBlock, copyBytes } from '../values/byte-block.js';
import { maxExtraBytes, setBigint, type ValueWriter, writeFields } from './binary-values.js';

// COPY's binary format needs no escaping and no printing of numbers. It has a header, the rows, and then -1. A row is
// its number of fields, and then each field as its length (-1 for NULL) and its bytes. Numbers are big-endian.

export const binaryHeader: Buffer = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
export const binaryTrailer: Buffer = Buffer.from([255, 255]);

const maxLoopedLength = 24;

/** Rows for `tx.copyIn`. Each field's method must match its column's type exactly. */
export class BinaryRows {
  #buffer: Buffer;
  #view: DataView;
  #end = 0;

  constructor(expectedBytes: number) {
    this.#buffer = Buffer.allocUnsafeSlow(expectedBytes + 64);
    this.#view = new DataView(this.#buffer.buffer);
  }

  get content(): Buffer {
    return this.#buffer.subarray(0, this.#end);
  }

  row(fields: number): this {
    const at = this.#take(2);
    this.#view.setInt16(at, fields);
    return this;
  }

  null(): this {
    const at = this.#take(4);
    this.#view.setInt32(at, -1);
    return this;
  }

  boolean(value: boolean): this {
    const at = this.#field(1);
    this.#buffer[at] = Number(value);
    return this;
  }

  integer(value: number): this {
    const at = this.#field(4);
    this.#view.setInt32(at, value);
    return this;
  }

  bigint(value: number): this {
    const at = this.#field(8);
    setBigint(this.#view, at, value);
    return this;
  }

  bytea(value: Uint8Array): this {
    const at = this.#field(value.length);
    this.#buffer.set(value, at);
    return this;
  }

  /** Adds the fields of a line in COPY's text format, from `start` to `end`. `writers` has those of their types. */
  fields(writers: readonly ValueWriter[], line: ByteBlock, start: number, end: number): this {
    const at = this.#take(end - start + (4 + maxExtraBytes) * writers.length);
    this.#end = writeFields(writers, line, start, end, this.#view, at);
    return this;
  }

  /** Adds the `content` of other rows, such as fields that many rows share. */
  append(content: ByteBlock): this {
    const { length } = content.bytes;
    const at = this.#take(length + 3);
    this.#end = copyBytes(content.view, 0, length, this.#view, at);
    return this;
  }

  text(value: string): this {
    const at = this.#take(4 + 3 * value.length);
    const length = this.#write(value, at + 4);
    this.#view.setInt32(at, length);
    this.#end = at + 4 + length;
    return this;
  }

  /** For a short ASCII text, a loop is several times as fast as the call into native code. */
  #write(value: string, at: number): number {
    const buffer = this.#buffer;
    if (value.length > maxLoopedLength) return buffer.write(value, at);
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      if (code > 127) return buffer.write(value, at);
      buffer[at + index] = code;
    }
    return value.length;
  }

  #field(length: number): number {
    const at = this.#take(4 + length);
    this.#view.setInt32(at, length);
    return at + 4;
  }

  #take(bytes: number): number {
    const at = this.#end;
    this.#end += bytes;
    if (this.#end > this.#buffer.length) {
      const grown = Buffer.allocUnsafeSlow(Math.max(this.#end, 2 * this.#buffer.length));
      this.#buffer.copy(grown, 0, 0, at);
      this.#buffer = grown;
      this.#view = new DataView(grown.buffer);
    }
    return at;
  }
}
