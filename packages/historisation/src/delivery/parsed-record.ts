import type { ParseError } from '@red/core/internal';
import type { RejectRecord } from '../model/records/records.js';
import type { IncomingStatement } from '../model/timeline/key-history.js';

/** The 96-bit hash by which a load recognises an unchanged record. */
export type Fingerprint = readonly [number, number, number];

/** One record of a delivery, still as text. */
export interface DeliveredRecord {
  /** Its position among the delivery's records, from 0. */
  readonly ordinal: number;
  readonly line: number;
  readonly text: string;
  /** One of its row is set after parsing. */
  fingerprint: Fingerprint | undefined;
}

/** Why a record is rejected or flagged. */
export interface Problem extends ParseError {
  readonly column?: string | undefined;
  /** The name of the table's check that it fails. */
  readonly check?: string;
}

/** A record after parsing. It has either an incoming statement or a problem. */
export interface ParsedRecord extends DeliveredRecord {
  /** Unset where the key cannot be read, or may be in another field than the header says. */
  readonly key: string | undefined;
  readonly incoming: IncomingStatement | undefined;
  readonly problem: Problem | undefined;
  /** What is wrong with a record that is loaded all the same. Never empty. */
  readonly flags?: readonly Problem[] | undefined;
  /** Where a record with a problem stands in a commit log. */
  readonly rank?: Pick<IncomingStatement, 'date' | 'sequence'> | undefined;
  /** Its text holds an erased person's data, so it is neither staged nor stored as a reject. */
  readonly withheld?: boolean;
  /** Erasure deletes this record. Its statement only ends the row that its key had before. */
  readonly suppressed?: boolean;
  /** Set for another person's record that refers to an erased one. Gives its reject without that reference. */
  readonly detach?: (reject: NewReject) => NewReject | undefined;
}

/** A reject with its natural key, since the `bsk` of a new key is lost when a held load is rolled back. */
export interface NewReject extends RejectRecord {
  readonly key: string | undefined;
}

/**
 * Reads only the key and the references of a record, as rows whose other fields are NULL. A record with too many or
 * too few fields gives several rows, one for each way to line it up. The first row has the record's own `key`.
 */
export type ReadKeys = (record: Pick<ParsedRecord, 'text' | 'key'>) => string[][];
