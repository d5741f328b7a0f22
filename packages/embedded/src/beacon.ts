import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { connect, createServer } from 'node:net';

// A beacon is a Unix socket in the lock. The kernel answers on it for exactly as long as its process lives, also
// while a query blocks that process and when asked from another container. A pid can tell neither.

/** A socket's path may have only 107 bytes, so it is named through its open directory. */
function socketPath(directory: number, name: string): string {
  return `/proc/self/fd/${directory}/${name}`;
}

/** Gives the function that puts it out, or undefined where the system or the disk has no such sockets. */
export async function lightBeacon(directory: string, name: string): Promise<(() => void) | undefined> {
  if (process.platform !== 'linux') return undefined;
  const descriptor = openSync(directory, 'r');
  const server = createServer((socket) => socket.destroy()).unref();
  const putOut = (): void => {
    server.close();
    closeSync(descriptor);
  };
  try {
    // Without `exclusive`, a cluster's primary would listen in place of this worker.
    await once(server.listen({ path: socketPath(descriptor, name), exclusive: true }), 'listening');
    server.on('error', () => {});
    return putOut;
  } catch {
    putOut();
    return undefined;
  }
}

export async function beaconIsOut(directory: string, name: string): Promise<boolean> {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(directory, 'r');
    const socket = connect(socketPath(descriptor, name));
    await once(socket, 'connect');
    socket.destroy();
    return false;
  } catch (error) {
    // It is missing where the lock was just released, or came with a copy of the folder.
    return ['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
