/** The source of technical time. A *stamp* is the technical time of a run. */
export interface Clock {
  /** A stamp after `floor` for this transaction's work on these tables. The transaction must hold their locks. */
  stamp(tables: readonly string[], floor: string | undefined): Promise<string>;
  /** The present, and the latest time at or before which no run can still commit: to one table, or to any. */
  settled(table?: string): Promise<{ readonly now: string; readonly settled: string }>;
}
