import { placeOfThisProcess, processExists } from '@red/core/internal';

export interface ProcessIdentity {
  /** Names the set of processes within which `pid` means something. */
  readonly host: string;
  readonly pid: number;
}

let identity: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  if (!identity) {
    const { host, boot, pidNamespace } = placeOfThisProcess();
    identity = { host: boot && pidNamespace ? `${host} ${boot} ${pidNamespace}` : host, pid: process.pid };
  }
  return identity;
}

/** Whether this machine can tell that the process has ended. */
export function isGone({ host, pid }: ProcessIdentity): boolean {
  return host === thisProcess().host && !processExists(pid);
}
