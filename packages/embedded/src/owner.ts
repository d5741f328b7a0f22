import { addressOfThisProcess, type ProcessAddress, processHasEnded } from '@red/core/internal';

/** The process that holds a folder. */
export interface Owner extends ProcessAddress {
  readonly hasBeacon: boolean;
}

export function thisProcess(hasBeacon: boolean): Owner {
  return { ...addressOfThisProcess(), hasBeacon };
}

/** True only with proof. An owner that cannot be seen from here, as on another machine, counts as alive. */
export async function isDead(owner: Owner, beaconIsOut: () => Promise<boolean>): Promise<boolean> {
  const self = addressOfThisProcess();
  if (owner.boot && self.boot) {
    if (owner.boot !== self.boot) return owner.host === self.host;
    if (owner.hasBeacon) return beaconIsOut();
  }
  return processHasEnded(owner);
}
