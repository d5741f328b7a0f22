import type { Database } from '@red/core';
import { mayStillRun, type ProcessIdentity } from '@red/registry/internal';

/** What was committed when a job began, as a Postgres snapshot. It is kept for the jobs that check a mart's data. */
export interface Seen {
  readonly snapshot: string;
  readonly at: number;
}

/**
 * A worker's right to run a job. It is a value in the job's row and not a lock, so it needs no connection while the
 * job runs, and works behind any pooler.
 */
export interface Lease extends ProcessIdentity {
  readonly id: string;
  /** When the job fell due. Unset if it was started by hand. */
  readonly dueSince?: number | undefined;
  readonly startedAt: number;
  /** When the lease expires, and another worker may take the job over. Each heartbeat moves this ahead. */
  readonly until: number;
  readonly seen?: Seen | undefined;
}

/** The ids of the leases whose jobs are running on this handle. */
export function ownLeases(db: Database): Set<string> {
  return db.slot('automation/leases', () => new Set());
}

export function isAlive(db: Database, lease: Lease, now: number): boolean {
  return ownLeases(db).has(lease.id) || (now <= lease.until && mayStillRun(db, lease));
}

export function workerName({ host, pid }: ProcessIdentity): string {
  return `${host.split(' ')[0]}:${pid}`;
}
