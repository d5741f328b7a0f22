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
  copyIn(target: string, format: string, chunks: readonly Uint8Array[]): Promise<void>;
  /** Streams the result to `take`. Each part holds whole rows. */
  copyOut(query: string, format: string, take: (part: Buffer) => void): Promise<void>;
  /** Interrupts the operations under way, where the engine can. */
  cancel(): void;
  release(): void;
}

const cancelAgainMilliseconds = 250;

/**
 * Cancels the connection's statement when the signal fires. Postgres ignores a request that arrives between two
 * statements, so the request is repeated until the returned function is called.
 */
export function cancelOnAbort(connection: Connection, signal: AbortSignal | undefined): () => void {
  let again: NodeJS.Timeout | undefined;
  function cancel(): void {
    connection.cancel();
    again = setTimeout(cancel, cancelAgainMilliseconds);
  }
  signal?.addEventListener('abort', cancel);
  return () => {
    signal?.removeEventListener('abort', cancel);
    clearTimeout(again);
  };
}
