import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { connect, createServer } from 'node:net';

// The owner of a folder listens on a Unix socket inside the lock. The kernel accepts connections for exactly as long
// as that process lives, even while a query blocks it, and also from another container. A pid cannot show that.

/** A socket's path may have only 107 bytes, so this uses the short path of the open directory. */
function socketPath(directory: number, name: string): string {
  return `/proc/self/fd/${directory}/${name}`;
}

/** Returns the function that closes the socket, or `undefined` if the system or the disk does not support one. */
export async function openOwnerSocket(directory: string, name: string): Promise<(() => void) | undefined> {
  if (process.platform !== 'linux') return undefined;
  const descriptor = openSync(directory, 'r');
  const server = createServer((socket) => socket.destroy()).unref();
  const close = (): void => {
    server.close();
    closeSync(descriptor);
  };
  try {
    // Without `exclusive`, a cluster's primary would listen in place of this worker.
    await once(server.listen({ path: socketPath(descriptor, name), exclusive: true }), 'listening');
    server.on('error', () => {});
    return close;
  } catch {
    close();
    return undefined;
  }
}

/** True if no process listens on the socket. */
export async function ownerSocketIsClosed(directory: string, name: string): Promise<boolean> {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(directory, 'r');
    const socket = connect(socketPath(descriptor, name));
    await once(socket, 'connect');
    socket.destroy();
    return false;
  } catch (error) {
    // The socket is missing if the lock was just released, or if the lock came with a copy of the folder.
    return ['ECONNREFUSED', 'ENOENT'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
