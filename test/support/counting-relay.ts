import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import type { Server } from './local-postgres.js';

export interface CountingRelay extends Server {
  /** How often clients have waited for the server while `work` ran. Opening a connection counts as one more. */
  roundTrips(work: () => Promise<unknown>): Promise<number>;
}

/** Answers come as late as from a distant server, so a client has sent all it can before it hears one. */
const delayMilliseconds = 5;

/** Relays connections on loopback to a Postgres server, and counts each time a client speaks after an answer. */
export async function startCountingRelay(serverUrl: string): Promise<CountingRelay> {
  const { hostname, port } = new URL(serverUrl);
  const sockets = new Set<Socket>();
  let count = 0;

  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: hostname, port: Number(port || 5432), noDelay: true });
    let answered = true;
    count++;
    client.on('data', (bytes) => {
      if (answered) count++;
      answered = false;
      server.write(bytes);
    });
    const held: Buffer[] = [];
    server.on('data', (bytes) => {
      if (held.push(bytes) > 1) return;
      setTimeout(() => {
        answered = true;
        client.write(Buffer.concat(held.splice(0)));
      }, delayMilliseconds);
    });
    for (const socket of [client, server]) {
      sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => {
        client.destroy();
        server.destroy();
      });
    }
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');

  return {
    url: Object.assign(new URL(serverUrl), { host: `127.0.0.1:${(relay.address() as AddressInfo).port}` })
      .href,
    async roundTrips(work) {
      const before = count;
      await work();
      return count - before;
    },
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(relay.close(), 'close');
    },
  };
}
