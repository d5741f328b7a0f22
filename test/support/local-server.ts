import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { freePort, type Server } from './local-postgres.js';

export function findProgram(name: string): string | undefined {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Whether the tests of a server can run. Where servers are required, a missing one is an error. */
export function isAvailable(title: string, program: string | undefined, required: boolean = true): boolean {
  if (!program && required && process.env.RED_TEST_REQUIRE_SERVERS)
    throw new Error(`No ${title} server was found. .ci/run installs it.`);
  return program !== undefined;
}

interface Place {
  readonly folder: string;
  readonly port: number;
}

interface Launch {
  readonly command: readonly [string, ...string[]];
  readonly url: string;
}

/** Starts a server that `prepare` binds to loopback, in a temporary folder that `stop` removes. */
export async function startLocalServer(prepare: (place: Place) => Launch | Promise<Launch>): Promise<Server> {
  const folder = mkdtempSync(join(tmpdir(), 'red-server-'));
  const port = await freePort();
  const { command, url } = await prepare({ folder, port });

  const server = spawn(command[0], command.slice(1), { cwd: folder, env: { LC_ALL: 'C', HOME: folder } });
  const exited = once(server, 'exit');
  let log = '';
  for (const output of [server.stdout, server.stderr])
    output.on('data', (text) => {
      log = (log + text).slice(-4000);
    });
  const stop = async (): Promise<void> => {
    server.kill('SIGKILL');
    await exited;
    rmSync(folder, { recursive: true });
  };

  for (let attempt = 0; !(await listens(port)); attempt++) {
    if (attempt === 1000 || server.exitCode !== null || server.signalCode !== null) {
      await stop();
      throw new Error(`${command[0]} did not start:\n${log}`);
    }
    await setTimeout(100);
  }
  return { url, stop };
}

function listens(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
