import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** A process, and where its pid is valid. Containers can share a host name without seeing each other's processes. */
export interface ProcessAddress {
  readonly pid: number;
  readonly host: string;
  /** The id of the running Linux kernel, which changes at each restart. Empty on other systems. */
  readonly boot: string;
  /** Identifies the container on Linux. Empty on other systems. */
  readonly pidNamespace: string;
}

export function addressOfThisProcess(): ProcessAddress {
  return {
    pid: process.pid,
    host: hostname(),
    boot: emptyOnError(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()),
    pidNamespace: emptyOnError(() => readlinkSync('/proc/self/ns/pid')),
  };
}

function emptyOnError(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

/** True only with proof. A process on another machine or in another container cannot be seen, and so gives false. */
export function processHasEnded({ pid, host, boot, pidNamespace }: ProcessAddress): boolean {
  const self = addressOfThisProcess();
  if (host !== self.host || pidNamespace !== self.pidNamespace) return false;
  if (boot && self.boot && boot !== self.boot) return false;
  try {
    // Signal 0 is not delivered. It only checks that the process exists.
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
