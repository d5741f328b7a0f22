import type { Readable, Writable } from 'node:stream';
import type { Database } from '@red/core';

type Screen = Writable & { readonly isTTY?: boolean; readonly columns?: number };

/** The streams, environment and signals that `main` runs a command with. */
export interface Io {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Screen;
  readonly stderr: Screen;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd: string;
  /** The first Ctrl-C: work is cancelled, and a worker lets its jobs finish. */
  readonly signal?: AbortSignal | undefined;
  /** The second Ctrl-C: a worker cancels its jobs. */
  readonly secondSignal?: AbortSignal | undefined;
  /** A database to use instead of `--db`. The command does not close it. */
  readonly database?: Database | undefined;
}
