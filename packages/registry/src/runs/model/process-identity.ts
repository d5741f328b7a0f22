import type { Database } from '@red/core';
import { addressOfThisProcess, processHasEnded } from '@red/core/internal';

/** The process that works on a run, as the run log stores it. */
export interface ProcessIdentity {
  /** The host name and, on Linux, the kernel's boot id and the pid namespace, separated by spaces. */
  readonly host: string;
  readonly pid: number;
}

let identity: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  if (!identity) {
    const { pid, host, boot, pidNamespace } = addressOfThisProcess();
    identity = { host: boot && pidNamespace ? `${host} ${boot} ${pidNamespace}` : host, pid };
  }
  return identity;
}

/**
 * For a run or a job that another handle started: whether its process may still be working on it. Only a server can
 * have another handle open, and on the same machine the operating system tells whether the process has ended.
 */
export function mayStillRun(db: Database, worker: ProcessIdentity): boolean {
  if (db.kind === 'memory' || db.engine === 'embedded') return false;
  const [host = '', boot = '', pidNamespace = ''] = worker.host.split(' ');
  return !processHasEnded({ pid: worker.pid, host, boot, pidNamespace });
}
