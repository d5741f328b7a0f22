import type { ByteBlock } from '@red/core/internal';

/** A row as UTF-8: the encoded fields are those of `block` from `start` to `end`. */
export interface RowBytes {
  readonly block: ByteBlock;
  readonly start: number;
  readonly end: number;
}

/** The row that one line of a delivery has for a key. */
export interface KeyedRow extends RowBytes {
  readonly bsk: number;
  readonly line: number;
}

export function rowOf({ block, start, end }: RowBytes): string {
  return block.bytes.toString('utf8', start, end);
}
