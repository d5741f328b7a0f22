import type { Database } from '@red/core';
import type { FeedPosition } from '../model/feed-position.js';

/** The part of the feed that a page may come from. */
export interface FeedWindow {
  /** Distinct. Unset for everybody's entries, and those that name no user. */
  readonly users: readonly string[] | undefined;
  /** A timestamp, which is included. */
  readonly since: string | undefined;
  /** Only older entries count. */
  readonly before: FeedPosition | undefined;
  readonly limit: number;
  readonly signal: AbortSignal | undefined;
}

/** Something that `activity` reads besides tracked tables. `editsOf` in `@red/historisation` makes one. */
export interface ActivitySource<Entry> {
  /** The positions of the window's newest entries: at least `limit`, if there are so many. */
  findActivity(db: Database, window: FeedWindow): Promise<FeedPosition[]>;
  /** The entries at some of those positions, in their order. One that is no longer there is `undefined`. */
  readActivity(
    db: Database,
    positions: readonly FeedPosition[],
    signal: AbortSignal | undefined,
  ): Promise<(Entry | undefined)[]>;
}
