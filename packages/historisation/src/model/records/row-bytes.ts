import { type ByteBlock, nullField } from '@red/core/internal';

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

/** A row with a date of its own. Two more fields follow it in its block: that date, and its sequence number or NULL. */
export interface DatedRow extends KeyedRow {
  readonly date: string;
  readonly dateEnd: number;
  readonly sequenceEnd: number;
  /** It states that the key is absent, and its row has only the key. */
  readonly deletes: boolean;
  /** The key's next row in the delivery. */
  readonly next: this | undefined;
}

export function rowOf({ block, start, end }: RowBytes): string {
  return block.bytes.toString('utf8', start, end);
}

export function isDated<Row extends KeyedRow>(row: Row): row is Row & DatedRow {
  return 'dateEnd' in row;
}

/** All rows of a key, from its first. */
export function rowsFrom<Row extends KeyedRow>(first: Row): Row[] {
  const rows = [first];
  if (isDated(first)) for (let row = first.next; row; row = row.next) rows.push(row);
  return rows;
}

export function sequenceOf({ block, dateEnd, sequenceEnd }: DatedRow): string | undefined {
  const sequence = block.bytes.toString('latin1', dateEnd + 1, sequenceEnd);
  return sequence === nullField ? undefined : sequence;
}
