// COPY's binary format, for values that are bytes already: a header, then for each row the number of its fields and
// each field's length and content, then -1. Numbers are big-endian.

const header = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');

export class BinaryRows {
  readonly #bytes: Buffer;
  readonly #view: DataView;
  #position: number = header.length;

  /** `contentBytes` must be at least the size of all values together. */
  constructor(rows: number, fields: number, contentBytes: number) {
    this.#bytes = Buffer.allocUnsafe(header.length + rows * (2 + 4 * fields) + contentBytes + 2);
    this.#view = new DataView(this.#bytes.buffer, this.#bytes.byteOffset, this.#bytes.length);
    header.copy(this.#bytes);
  }

  row(fields: number): this {
    this.#view.setInt16(this.#position, fields);
    this.#position += 2;
    return this;
  }

  integer(value: number): this {
    return this.#int32(4).#int32(value);
  }

  bigint(value: number | undefined): this {
    return value === undefined
      ? this.#int32(-1)
      : this.#int32(8)
          .#int32(Math.floor(value / 2 ** 32))
          .#int32(value);
  }

  /** For `bytea`, and for `text` in UTF-8. */
  bytes(value: Uint8Array): this {
    this.#int32(value.length).#bytes.set(value, this.#position);
    this.#position += value.length;
    return this;
  }

  finish(): Uint8Array {
    return this.row(-1).#bytes.subarray(0, this.#position);
  }

  #int32(value: number): this {
    this.#view.setInt32(this.#position, value);
    this.#position += 4;
    return this;
  }
}

/** The fields of each row, none of which may be NULL. */
export function readBinaryRows(bytes: Buffer): Buffer[][] {
  const rows: Buffer[][] = [];
  for (let position = header.length; bytes.readInt16BE(position) >= 0; ) {
    const fields = bytes.readInt16BE(position);
    position += 2;
    rows.push(
      Array.from({ length: fields }, () => {
        const start = position + 4;
        position = start + bytes.readInt32BE(position);
        return bytes.subarray(start, position);
      }),
    );
  }
  return rows;
}
