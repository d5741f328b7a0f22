import type { Redactor, SearchedTable } from '@red/surrogate-keys/internal';
import type { TableState } from '../../model/records/privacy-records.js';
import type { ControlRecord } from '../../model/records/records.js';
import type { KeyRanges, TouchedKeys } from '../../model/timeline/touched-keys.js';

/** Selects the runs that meet all the conditions that are set. */
export interface ControlQuery {
  readonly runs?: readonly number[];
  readonly domain?: string;
  readonly modes?: readonly ControlRecord['mode'][];
  /** Full deliveries that are dated at or after this, and have not been reversed. */
  readonly fullSince?: string;
  readonly committedAfter?: string;
  /** Reversals that committed after this stamp. An index finds them among any number of edits. */
  readonly reversalsAfter?: string;
  /** Runs that committed before this stamp, and whose records are still staged. */
  readonly stagedBefore?: string;
  /** Runs whose cursor has one of these names. */
  readonly cursorNames?: readonly string[];
  /** Runs that touched one of these keys. */
  readonly touching?: readonly number[];
  readonly notReversed?: true;
  readonly hasArrival?: true;
  readonly hasReason?: true;
  /** Gives only this many of the selected runs: the last. */
  readonly last?: number;
}

/** Selects the runs of the domain, or of all domains, that meet any one of the other conditions. */
interface TouchedKeysQuery extends Pick<ControlQuery, 'domain' | 'runs' | 'committedAfter'> {
  /** Runs that touched business time between these two moments, both included. */
  readonly overlapping?: readonly [first: string, last: string] | undefined;
  /** Corrections and edits that end after this moment, and have not been reversed. */
  readonly correctedAfter?: string | undefined;
  /** The same for deltas that state something after this moment. */
  readonly deltasAfter?: string | undefined;
}

type EditPosition = Pick<ControlRecord, 'stamp' | 'run'>;

interface EditQuery {
  readonly authors: readonly string[] | undefined;
  /** The first stamp. */
  readonly since: string | undefined;
  /** Edits are ordered by stamp, then by run. Only earlier ones than this count. */
  readonly before: EditPosition | undefined;
  readonly limit: number;
}

/** New values for a run's record. A property that is present and `undefined` clears its value. */
interface ControlChange
  extends Partial<
    Pick<ControlRecord, 'reversedBy' | 'staged' | 'purged' | 'reading' | 'cursor' | 'reason' | 'forced'>
  > {
  /** Is added to `rejectsRemoved`. */
  readonly moreRejectsRemoved?: number;
}

/** CTL: one record for each committed run on a table. */
export interface ControlStore {
  /** The last run's stamp. With `beforeRun`, the last stamp before any run with a higher number committed. */
  lastStamp(beforeRun?: number): Promise<string | undefined>;
  firstStamp(): Promise<string | undefined>;
  /** The last run's stamp, together with what erasure and retention ask of the table, in one round trip. */
  state(): Promise<TableState>;
  /** In order of commit. */
  list(query: ControlQuery): Promise<ControlRecord[]>;
  /** Newest first. */
  lastEdits(query: EditQuery): Promise<EditPosition[]>;
  touchedKeys(query: TouchedKeysQuery): Promise<KeyRanges>;
  add(record: ControlRecord, touched: TouchedKeys): void;
  update(runs: readonly number[], change: ControlChange): void;
  /** Applies `redactRun` to every record. */
  redact(redactor: Redactor, isAbout: boolean): Promise<SearchedTable[]>;
}
