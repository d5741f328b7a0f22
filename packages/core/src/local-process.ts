import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** Where a pid has a meaning. Containers can share a host name without seeing each other's processes. */
interface ProcessPlace {
  readonly host: string;
  /** On Linux, the running kernel and the container. Empty elsewhere. */
  readonly boot: string;
  readonly pidNamespace: string;
}

export function placeOfThisProcess(): ProcessPlace {
  return {
    host: hostname(),
    boot: whereKnown(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()),
    pidNamespace: whereKnown(() => readlinkSync('/proc/self/ns/pid')),
  };
}

function whereKnown(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

/** For a process in the same place as this one. Signal 0 only asks. */
export function processExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
