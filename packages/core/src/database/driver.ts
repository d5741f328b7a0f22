import type { TextRow } from './database.js';

/** All that RED needs from a Postgres client. */
export interface Driver {
  readonly engine: 'server' | 'embedded';
  /** With one connection, RED hands it to one caller at a time. */
  readonly singleConnection: boolean;
  acquire(signal: AbortSignal | undefined): Promise<Connection>;
  close(): Promise<void>;
}

/** Used for one operation at a time. Errors carry their SQLSTATE as `code`. */
export interface Connection {
  query(text: string, values: readonly (string | null)[]): Promise<TextRow[]>;
  script(text: string): Promise<void>;
  copyIn(target: string, format: string, chunks: readonly Uint8Array[]): Promise<void>;
  copyOut(query: string, format: string): Promise<Buffer>;
  /** Interrupts the operation under way, where the engine can. */
  cancel(): void;
  release(): void;
}
