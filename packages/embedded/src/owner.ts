import { addressOfThisProcess, type ProcessAddress, processHasEnded } from '@red/core/internal';

/** The process that holds a folder. */
export interface Owner extends ProcessAddress {
  /** Whether it listens on a socket in the lock (see owner-socket.ts). The name is stored in the lock file. */
  readonly hasBeacon: boolean;
}

export function thisProcess(hasBeacon: boolean): Owner {
  return { ...addressOfThisProcess(), hasBeacon };
}

/** True only with proof. An owner that cannot be seen from here, as on another machine, counts as alive. */
export async function isDead(owner: Owner, socketIsClosed: () => Promise<boolean>): Promise<boolean> {
  const self = addressOfThisProcess();
  if (owner.boot && self.boot) {
    // Another boot id under the same host name means that this machine has restarted.
    if (owner.boot !== self.boot) return owner.host === self.host;
    if (owner.hasBeacon) return socketIsClosed();
  }
  return processHasEnded(owner);
}
