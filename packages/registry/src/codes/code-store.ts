import type { CodeChange, NewChange } from './code-change.js';
import type { Context } from './context.js';

/** A source value without a canonical code, summed over the times that it was recorded. */
export interface UnmatchedValue {
  readonly value: string;
  readonly context: Context;
  readonly occurrences: number;
  readonly firstSeen: string;
  readonly lastSeen: string;
  readonly lastRun?: number | undefined;
}

export type Sighting = Pick<UnmatchedValue, 'value' | 'context'>;

/** What common codes need from storage. */
export interface CodeStore {
  /** Those after a position, in order. */
  changes(category: string, after: number): Promise<CodeChange[]>;
  /** Under the lock on codes. All get one time, later than that of any earlier change. */
  append(changes: readonly NewChange[], user: string | undefined): Promise<void>;
  /** At least those whose entry or user fits a Postgres pattern. */
  changesWith(pattern: string): Promise<CodeChange[]>;
  /** Overwrites the changes at these positions. Only erasure does this. */
  rewrite(changes: readonly CodeChange[]): Promise<void>;
  categoryNames(): Promise<string[]>;
  /** Only inserts, so that concurrent loads never wait for each other. */
  record(
    category: string,
    context: Context,
    run: number | undefined,
    values: ReadonlyMap<string, number>,
  ): Promise<void>;
  /** All that were recorded, or only those among `values`. */
  unmatched(category: string, values?: readonly string[]): Promise<UnmatchedValue[]>;
  forget(category: string, sightings: readonly Sighting[]): Promise<void>;
  /** Also works where codes have never been used. */
  forgetRun(run: number): Promise<void>;
}
