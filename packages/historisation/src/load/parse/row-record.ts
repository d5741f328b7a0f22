import type { ByteBlock, RecordBatch } from '@red/core/internal';
import { textOf } from '../../delivery/delivery.js';
import type { Fingerprint, ParsedRecord } from '../../delivery/parsed-record.js';
import type { DatedRow, KeyedRow } from '../../model/records/row-bytes.js';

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

/** The same for a record of a delta that has its own date, and states a whole row or a deletion from then on. */
export class DatedRecord extends RowRecord implements DatedRow {
  date: string = '';
  dateEnd: number = 0;
  sequenceEnd: number = 0;
  deletes: boolean = false;
  next: this | undefined = undefined;
}

export type ReadRecord = RowRecord | ParsedRecord;
