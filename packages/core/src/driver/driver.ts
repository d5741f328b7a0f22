import type { Statement, TextRow } from '../database/database.js';
import type { PoolUsage } from '../pool/pool-usage.js';

/** All that RED needs from a Postgres client. */
export interface Driver {
  readonly engine: 'server' | 'embedded';
  /** Shared by all handles on the same connections. Without it there is one, which callers take in turn. */
  readonly usage?: PoolUsage;
  acquire(signal: AbortSignal | undefined): Promise<Connection>;
  close(): Promise<void>;
}

/** Errors carry their SQLSTATE as `code`. */
export interface Connection {
  /** Operations may be called before earlier ones have ended, and run in order. Otherwise they take turns. */
  readonly pipelines: boolean;
  /** Gives each statement's rows. If one fails, those after it do not run. */
  query(statements: readonly Statement[]): Promise<TextRow[][]>;
  script(text: string): Promise<void>;
  copyIn(target: string, format: string, chunks: readonly Uint8Array[]): Promise<void>;
  /** Hands over the result as it arrives, in parts that hold whole rows. */
  copyOut(query: string, format: string, take: (part: Buffer) => void): Promise<void>;
  /** Interrupts the operations under way, where the engine can. */
  cancel(): void;
  release(): void;
}
