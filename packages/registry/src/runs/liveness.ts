import type { RunHandle } from './run.js';
import type { ProcessIdentity } from './this-process.js';

export const heartbeatMilliseconds = 10_000;
export const maxSilenceMilliseconds = 6 * heartbeatMilliseconds;

/** The stored signs of life of a running run. */
export interface Pulse extends RunHandle, ProcessIdentity {
  /** Its working transaction is open. */
  readonly claimed: boolean;
  readonly admitted: boolean;
  readonly silentMilliseconds: number;
}

export function claimLock(id: number): string {
  return `run ${id}`;
}
