export interface Settled {
  readonly now: string;
  /** The latest time at or before which no run can still commit. */
  readonly settled: string;
  /** A replica cannot see which runs are under way. `settled` is then the last token of `knownNow` that has reached it. */
  readonly isReplica?: boolean;
  /** Set above read committed, where the transaction does not see the runs that have committed after this snapshot. */
  readonly snapshot?: string | undefined;
}

/** The source of technical time. A *stamp* is the technical time of a run. */
export interface Clock {
  /** A stamp after `floor` for this transaction's work on these tables. The transaction must hold their locks. */
  stamp(tables: readonly string[], floor: string | undefined): Promise<string>;
  /** Queues a wait until the clock has reached a stamp, unless that is more than a few milliseconds ahead. */
  waitFor(stamp: string): void;
  /** For all tables, or for one. For one, `lastStamp` is that of its last run, and this transaction's own runs do not count. */
  settled(table?: string, lastStamp?: string): Promise<Settled>;
}
