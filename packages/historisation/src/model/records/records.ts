import type { ValueFormat } from '@red/core/internal';
import type { RecordTemplate } from './record-template.js';

/** What a run did with the records that it read. A reversal counts keys instead. */
export type Counts = {
  readonly read: number;
  readonly added: number;
  readonly changed: number;
  readonly unchanged: number;
  /** Keys that ended, through a delete marker or by missing from a full delivery. */
  readonly deleted: number;
  /** Repeated records, and those that a higher sequence number supersedes. */
  readonly duplicate: number;
  readonly rejected: number;
  readonly suppressed: number;
  /** Records that are loaded, and also kept among the rejects. They are counted above too. Unset if there are none. */
  readonly flagged?: number;
};

export const noCounts: Counts = {
  read: 0,
  added: 0,
  changed: 0,
  unchanged: 0,
  deleted: 0,
  duplicate: 0,
  rejected: 0,
  suppressed: 0,
};

/** What the next reading of an incremental source needs beside the cursor. */
export interface Resumption {
  /** Text that the source stored for itself. */
  readonly memo: string | undefined;
  /** The table's last stamp when the reading began. */
  readonly readAfter: string | undefined;
  /** A digest of the columns for which the rows up to the cursor have been read. */
  readonly columns: string;
  /** The names that the source declared, before any transform. */
  readonly fields: readonly string[];
}

/** A list in a delivery's records whose items fed a child table. See `ChildLoad`. */
export interface ChildList {
  readonly table: string;
  readonly from: string;
  readonly position?: string | undefined;
  readonly optional?: boolean | undefined;
  readonly reference: string;
}

/** How a delivery's records were read, so that its rejects can be read the same way again. It is stored as JSON. */
export interface Reading {
  readonly header: readonly string[];
  /** The value format. `spelling` is its key in the stored JSON. */
  readonly spelling: ValueFormat;
  readonly transformed: boolean;
  readonly children?: readonly ChildList[] | undefined;
  readonly resumption?: Resumption | undefined;
  /** Set for a replay whose rejects go back to a full delivery. */
  readonly completesFull?: boolean | undefined;
  /** For a file of lines: whether its last line had a line end. */
  readonly finalLineEnd?: boolean | undefined;
  /** The records are events of a change log: a bad one is rejected alone, and its key's others are applied. */
  readonly changeLog?: boolean | undefined;
  /** For a change log: the highest line that it staged, by which its records are found when they expire. */
  readonly lastStagedLine?: number | undefined;
  /** Text that a change log stored for its later loads. */
  readonly memo?: string | undefined;
  /** The times at which a change log ended all rows, each with a run of its own. */
  readonly truncations?: readonly string[] | undefined;
  readonly partial?: boolean | undefined;
  readonly dateColumn?: string | undefined;
  readonly sequenceColumn?: string | undefined;
  readonly deleted?:
    | { readonly column: string; readonly value: readonly (string | number | boolean)[] }
    | undefined;
}

/** A committed run on a table: one row of CTL. */
export interface ControlRecord {
  readonly run: number;
  readonly group: number;
  readonly mode: 'full' | 'delta' | 'correction' | 'edit' | 'reversal' | 'fusion';
  readonly domain: string;
  readonly date: string;
  readonly stamp: string;
  /** Set if an earlier run brought the same delivery. The run then ranks at this time, and not at its own stamp. */
  readonly arrival?: string | undefined;
  readonly definitionVersion: number;
  readonly counts: Counts;
  /** The part of `counts.deleted` for which there was no record. */
  readonly missing: number;
  /** Whether TSA still holds its records. */
  readonly staged: boolean;
  /** Set if TSA shows some of its records from the versions that they opened. */
  readonly template?: RecordTemplate | undefined;
  readonly fileName?: string | undefined;
  readonly reading?: Reading | undefined;
  /** Where an incremental source stopped. */
  readonly cursor?: { readonly name: string; readonly value: string | undefined } | undefined;
  /** Set if `force` let the delivery in: why it would have been held. */
  readonly forced?: string | undefined;
  readonly author?: string | undefined;
  readonly reason?: string | undefined;
  readonly reverses?: number | undefined;
  readonly reversedBy?: number | undefined;
  readonly purged?: boolean | undefined;
  /** How many of its rejects were erased, or have expired. */
  readonly rejectsRemoved?: number | undefined;
}

/** One row of TSA. */
export interface StagedRecord {
  readonly line: number;
  readonly bsk: number | undefined;
  /** The text of the record; JSON for an object. */
  readonly record: string;
  /** The parent keys in its text that perhaps no stored row has, so that an erasure can find it. See `mentionOf`. */
  readonly mentions?: readonly string[] | undefined;
}

/** One row of ERR. */
export interface RejectRecord extends StagedRecord {
  readonly run: number;
  readonly domain: string;
  readonly date: string;
  readonly column: string | undefined;
  readonly code: string;
  readonly reason: string;
  /** A JSON object of the record's fields by their names in the source. */
  readonly fields: string;
  /** The keys in its text besides its own, so that an erasure can find it. See `mentionOf`. */
  readonly mentions: readonly string[];
  /** The run that replayed it, discarded it or loaded its delivery again. */
  readonly replayedBy?: number | undefined;
}

/** A key has referred to a parent: one row of HT. */
export interface Link {
  readonly bsk: number;
  readonly reference: string;
  readonly parentBsk: number;
  /** True if no stored row has this reference any more. The link then lacks the parent's natural key. */
  readonly blank?: boolean;
}

export interface NewLink extends Link {
  /** The encoded fields of the reference's columns. */
  readonly fields: readonly string[];
}

/** The key `bsk` is the same entity as the key `into`. */
export interface Fusion {
  readonly bsk: number;
  readonly into: number;
}
