import { placeOfThisProcess, processExists } from '@red/core/internal';

/** The process that holds a folder. */
export interface Owner {
  readonly pid: number;
  readonly host: string;
  /** On Linux, the running kernel, and the container within which the pid has a meaning. */
  readonly boot: string;
  readonly pidNamespace: string;
  readonly hasBeacon: boolean;
}

export function thisProcess(hasBeacon: boolean): Owner {
  return { pid: process.pid, ...placeOfThisProcess(), hasBeacon };
}

/** True only with proof. An owner that cannot be seen from here, as on another machine, counts as alive. */
export async function isDead(owner: Owner, beaconIsOut: () => Promise<boolean>): Promise<boolean> {
  const self = placeOfThisProcess();
  const sameHost = owner.host === self.host;
  if (owner.boot && self.boot) {
    if (owner.boot !== self.boot) return sameHost;
    if (owner.hasBeacon) return beaconIsOut();
  }
  return sameHost && owner.pidNamespace === self.pidNamespace && !processExists(owner.pid);
}
