/** A row as UTF-8: the encoded fields are `bytes` from `start` to `end`. */
export interface RowBytes {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/** The row that one line of a delivery has for a key. */
export interface KeyedRow extends RowBytes {
  readonly bsk: number;
  readonly line: number;
}

export function rowOf({ bytes, start, end }: RowBytes): string {
  return bytes.toString('utf8', start, end);
}
