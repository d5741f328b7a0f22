import type { ByteBlock, RecordBatch } from '@red/core/internal';
import { textOf } from '../../delivery/delivery.js';
import type { Fingerprint, ParsedRecord } from '../../delivery/parsed-record.js';
import type { KeyedRow } from '../../model/records/row-bytes.js';

/**
 * A record that simply states its key's row from the load's date on, as nearly all do. It and its row stay bytes, and
 * become a `ParsedRecord` only if they take the general way.
 */
export class RowRecord implements KeyedRow {
  /** 0 until its key is resolved. */
  bsk: number = 0;

  constructor(
    readonly ordinal: number,
    readonly line: number,
    public fingerprint: Fingerprint | undefined,
    readonly batch: RecordBatch,
    readonly index: number,
    public block: ByteBlock,
    readonly start: number,
    readonly end: number,
    /** True if the delivery's template writes the record exactly as it came. */
    readonly fitsTemplate: boolean,
  ) {}

  get text(): string {
    return textOf(this.batch, this.index);
  }
}

export type ReadRecord = RowRecord | ParsedRecord;
