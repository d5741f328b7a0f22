import type { RunHandle } from './run.js';
import type { ProcessIdentity } from './this-process.js';

export const heartbeatMilliseconds = 10_000;
const longestSilence = 6 * heartbeatMilliseconds;

/** The stored signs of life of a running run. */
export interface Pulse extends RunHandle, ProcessIdentity {
  /** Its working transaction is open. */
  readonly claimed: boolean;
  readonly admitted: boolean;
  readonly silentMilliseconds: number;
}

/** What the reader knows of a run by itself. */
interface Observation {
  /** The reader's own handle is working on it. */
  readonly ours: boolean;
  /** Nobody else can have the database open. */
  readonly alone: boolean;
  readonly processGone: boolean;
}

export function claimLock(id: number): string {
  return `run ${id}`;
}

/** The verdict is never stored, so a run that was only slow to answer can still finish. */
export function isAlive(pulse: Pulse, { ours, alone, processGone }: Observation): boolean {
  if (ours || pulse.claimed) return true;
  return !alone && !processGone && pulse.silentMilliseconds <= longestSilence;
}
