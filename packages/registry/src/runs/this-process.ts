import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

export interface ProcessIdentity {
  /** Names the set of processes within which `pid` means something. */
  readonly host: string;
  readonly pid: number;
}

let identity: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  identity ??= { host: hostname() + pidNamespace(), pid: process.pid };
  return identity;
}

/** Containers can share a host name without seeing each other's processes. */
function pidNamespace(): string {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return ` ${boot} ${readlinkSync('/proc/self/ns/pid')}`;
  } catch {
    return '';
  }
}

/** Whether this machine can tell that the process has ended. */
export function isGone({ host, pid }: ProcessIdentity): boolean {
  if (host !== thisProcess().host) return false;
  try {
    // Signal 0 only asks whether the process exists.
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
