/** A server's clock and open transactions, just before a read. Times are seconds since 1970. */
export interface SourceActivity {
  readonly now: number;
  /** The offset of the zone in which the server writes local times, in seconds east of UTC. */
  readonly offset?: number | undefined;
  /** The start of its oldest open transaction. */
  readonly oldestOpen?: number | undefined;
  /** The ids of the open transactions that may have written rows of this source. */
  readonly writers?: readonly string[] | undefined;
  /** Whether `oldestOpen` covers all the writers. A server can hide when the transactions of other logins began. */
  readonly knowsAllStarts?: boolean | undefined;
}
