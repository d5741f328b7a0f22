import type { ProcessIdentity } from './process-identity.js';
import type { RunHandle } from './run.js';

export const heartbeatMilliseconds = 10_000;
export const maxSilenceMilliseconds = 6 * heartbeatMilliseconds;

/** What the database knows about whether a running run is still alive. */
export interface Heartbeat extends RunHandle, ProcessIdentity {
  /** True while the run's transaction is open and holds its lock. */
  readonly isLocked: boolean;
  /** True once `withRun` has started the application's work. */
  readonly admitted: boolean;
  readonly silentMilliseconds: number;
}

/** The name of the lock that `claimRun` takes. */
export function runLock(id: number): string {
  return `run ${id}`;
}
