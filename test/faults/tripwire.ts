import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { onTestFinished } from 'vitest';

interface Plan {
  /** The number of a message, or the first that commits. */
  readonly at: number | 'commit';
  /** The server gets this share of the message, and `pause` milliseconds to work on it. */
  readonly share: number;
  readonly pause: number;
  fault(): unknown;
}

/** A relay on loopback that strikes at a message of its clients. No answer comes back, so they are inside their work. */
export async function startTripwire(serverUrl) {
  const { hostname, port } = new URL(serverUrl);
  const links = new Set();
  let armed: Plan | undefined;
  let messages = 0;
  let struck: Promise<void> | undefined;

  async function trip(server, bytes) {
    const { share, pause, fault } = armed;
    armed = undefined;
    const cut = [...links];
    for (const link of cut) link.frozen = true;
    server.write(bytes.subarray(0, Math.floor(bytes.length * share)));
    await setTimeout(pause);
    await fault();
    // The server closes its side once it has done all that it got, a commit included.
    for (const link of cut) link.client.destroy();
    await Promise.all(cut.map(({ closed }) => closed));
  }

  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: hostname, port: Number(port || 5432), noDelay: true });
    const link = { client, frozen: false, closed: new Promise((resolve) => server.on('close', resolve)) };
    links.add(link);
    client.on('data', (bytes) => {
      if (link.frozen) return;
      messages++;
      if (armed && (messages === armed.at || (armed.at === 'commit' && bytes.includes('commit\0'))))
        struck = trip(server, bytes);
      else server.write(bytes);
    });
    server.on('data', (bytes) => link.frozen || client.write(bytes));
    client.on('error', () => {}).on('close', () => server.end());
    server
      .on('error', () => {})
      .on('close', () => {
        links.delete(link);
        client.destroy();
      });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const { client } of links) client.destroy();
    relay.close();
  });

  return {
    url: Object.assign(new URL(serverUrl), { host: `127.0.0.1:${relay.address().port}` }).href,
    /** Runs work, under a plan or none, and waits for the fault to end. `struck` says whether the work got that far. */
    async watch(work, plan) {
      [armed, messages, struck] = [plan, 0, undefined];
      const reply = await work();
      armed = undefined;
      await struck;
      return { reply, messages, struck: struck !== undefined };
    },
  };
}
