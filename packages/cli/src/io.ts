import type { Readable, Writable } from 'node:stream';
import type { Database } from '@red/core';

export type Screen = Writable & { readonly isTTY?: boolean; readonly columns?: number };

/** All that a command uses of its process. */
export interface Io {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: Screen;
  readonly stderr: Screen;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd: string;
  /** The first Ctrl-C: work is cancelled, and a worker lets its jobs finish. */
  readonly signal?: AbortSignal | undefined;
  /** The second: a worker cancels its jobs. */
  readonly secondSignal?: AbortSignal | undefined;
  /** A handle to use in place of `--db`. It stays open. */
  readonly database?: Database | undefined;
}
