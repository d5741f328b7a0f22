/** What a source tells of itself just before it is read. Times are seconds since 1970. */
export interface SourceActivity {
  readonly now: number;
  /** Of the zone in which the server writes local times, in seconds east of UTC. */
  readonly offset?: number | undefined;
  /** The start of its oldest open transaction. */
  readonly oldestOpen?: number | undefined;
  /** The ids of the open transactions that may have written rows of this source. */
  readonly writers?: readonly string[] | undefined;
  /** Whether `oldestOpen` covers all the writers. A server can hide when other logins began theirs. */
  readonly knowsAllStarts?: boolean | undefined;
}
