import type { RecordBatch } from '@red/core/internal';
import type { Fingerprint } from '../../delivery/parsed-record.js';

/** The records of a batch that are not known to be unchanged. They are still bytes. */
export interface ChangedRecords {
  readonly batch: RecordBatch;
  /** That of the batch's first record. */
  readonly firstOrdinal: number;
  readonly indexes: readonly number[];
  /** One for each index, where fingerprints are of lines. */
  readonly fingerprints: readonly Fingerprint[] | undefined;
}
