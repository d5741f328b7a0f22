import { type Database, type RedError, type Table, type Transaction, transact } from '@red/core';
import type { Counts, LoadProgress, StoredTable } from '@red/historisation';
import { takenOver } from '../model/mirror-errors.js';
import type { Choices, MirrorRecord } from '../model/mirror-record.js';
import type { Position } from '../model/position.js';
import type { Server } from '../source/inspect-server.js';
import type { SourceConnection } from '../source/source-connection.js';
import { type MirrorChange, mirrorStoreOf } from '../store/mirror-store.js';

/** One run of a mirror on one table. */
export interface MirrorLoad {
  readonly table: string;
  readonly run: number;
  readonly businessDate: string;
  readonly counts: Counts;
}

/** What `onProgress` of a mirror is told. */
export type MirrorProgress =
  /** Something that a person should know, such as a table that is left out. */
  | { readonly type: 'notice'; readonly message: string }
  /** A snapshot is being read or written. */
  | { readonly type: 'progress'; readonly progress: LoadProgress }
  /** One transaction of the warehouse has committed. */
  | { readonly type: 'snapshot' | 'changes'; readonly loads: readonly MirrorLoad[] }
  /** The snapshots are loaded, and changes are taken as they commit. */
  | { readonly type: 'following'; readonly tables: readonly string[] }
  /** A failure that may pass. The mirror starts again after `delay` milliseconds. */
  | { readonly type: 'retrying'; readonly error: RedError; readonly delay: number };

/** What a caller asks of a mirror. */
export interface MirrorRequest {
  readonly db: Database;
  readonly url: string;
  readonly name?: string | undefined;
  /** The choices that this call makes. */
  readonly choices: Choices;
  /** It forgets the choices of earlier calls. */
  readonly reset?: boolean | undefined;
  readonly declared: readonly Table[];
  readonly once: boolean;
  readonly user?: string | undefined;
  /** The job that runs it. A job takes no protection away. */
  readonly job?: string | undefined;
  readonly signal: AbortSignal | undefined;
  report(progress: MirrorProgress): void;
}

export interface MirroredTable {
  /** What it is loaded with: the caller's definition, which may have checks, or else the stored one. */
  readonly table: Table;
  readonly stored: StoredTable;
}

/** A mirror while this process has its turn and its connection to the source. */
export interface MirrorRun extends MirrorRequest {
  readonly control: SourceConnection;
  readonly server: Server;
  /** As it is committed in the warehouse. */
  record: MirrorRecord;
  /** History has all transactions before this position. While the tables are idle it is ahead of the record's. */
  reached?: Position | undefined;
  /** By the table's name. */
  definitions: ReadonlyMap<string, MirroredTable>;
}

/** Stores a change of the mirror's record in a transaction, which fails if another process has taken over. */
export async function saveWithin(run: MirrorRun, tx: Transaction, change: MirrorChange): Promise<void> {
  if (!(await mirrorStoreOf(tx).update(run.record, change))) throw takenOver(run.record.name);
}

export async function save(run: MirrorRun, change: MirrorChange): Promise<void> {
  await transact(run.db, (tx) => saveWithin(run, tx, change));
  run.record = { ...run.record, ...change };
}
