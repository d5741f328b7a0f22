import { createHash } from 'node:crypto';
import type { Statement, TextRow } from '../database/database.js';
import type { PoolUsage } from '../pool/pool-usage.js';

/** All that RED needs from a Postgres client. */
export interface Driver {
  readonly engine: 'server' | 'embedded';
  /** Shared by all handles on the same connections. If unset, there is one connection, which callers use in turn. */
  readonly usage?: PoolUsage;
  acquire(signal: AbortSignal | undefined): Promise<Connection>;
  close(): Promise<void>;
}

/** Errors carry their SQLSTATE as `code`. */
export interface Connection {
  /** True if an operation may be called before earlier ones have ended. They still run in order. */
  readonly pipelines: boolean;
  /** Gives each statement's rows. If one fails, those after it do not run. */
  query(statements: readonly Statement[]): Promise<TextRow[][]>;
  script(text: string): Promise<void>;
  /** Unset if the client cannot COPY. Other statements then do the same work. */
  readonly copy?: Copying | undefined;
  /** True if a batch or a script that fails is undone, and leaves the transaction usable. */
  readonly undoesFailures?: boolean;
  /** Set if `query` goes through `run_batch`. This sends one statement as it is, and its failure is not undone. */
  readonly sendAlone?: ((statement: Statement) => Promise<readonly object[]>) | undefined;
  /** Interrupts the operations under way, where the engine can. */
  cancel(): void;
  release(): void;
}

export interface Copying {
  /** `before` is SQL that ends with a semicolon. It is sent in the same message, and stops the COPY if it fails. */
  in(target: string, format: string, chunks: readonly Uint8Array[], before?: string): Promise<void>;
  /** Streams the result to `take`. In text, each part holds whole rows. */
  out(query: string, format: string, take: (part: Buffer) => void): Promise<void>;
}

/** The size of the parts of a COPY. A part becomes a string so large that the garbage collector does not copy it. */
export const partBytes: number = 256 * 1024;

/** The server keeps a plan for each prepared statement of a connection, so beyond this number old ones are dropped. */
export const maxPrepared = 500;

/** Names a prepared statement by its text, so that all processes and copies of RED agree. */
export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

export function rowOf(columns: readonly string[], fields: readonly (string | null)[]): TextRow {
  const row: TextRow = {};
  for (let index = 0; index < columns.length; index++) row[columns[index] as string] = fields[index] ?? null;
  return row;
}

const cancelAgainMilliseconds = 250;

/**
 * Cancels the connection's statement when the signal fires. Postgres ignores a request that arrives between two
 * statements, so the request is repeated until the returned function is called. If `isPatient`, the first
 * request waits too, so that a quick statement ends by itself.
 */
export function cancelOnAbort(
  connection: Connection,
  signal: AbortSignal | undefined,
  isPatient: boolean = false,
): () => void {
  let again: NodeJS.Timeout | undefined;
  function cancel(): void {
    if (again || !isPatient) connection.cancel();
    again = setTimeout(cancel, cancelAgainMilliseconds);
  }
  signal?.addEventListener('abort', cancel);
  return () => {
    signal?.removeEventListener('abort', cancel);
    clearTimeout(again);
  };
}
