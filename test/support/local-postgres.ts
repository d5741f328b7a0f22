import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';

export interface Server {
  readonly url: string;
  stop(): Promise<void>;
}

interface LocalPostgres extends Server {
  crash(): Promise<void>;
  restart(): Promise<void>;
  /** Copies its files. The result puts them back, as often as it is called. Both restart it. */
  backUp(): Promise<() => Promise<void>>;
}

/** The folder with `initdb`: on the PATH, or where Debian puts it. */
export function postgresBinaries(): string | undefined {
  const debian = '/usr/lib/postgresql';
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [
    ...(process.env.PATH ?? '').split(delimiter),
    ...versions.map((v) => join(debian, v, 'bin')),
  ];
  const initdb = folders.map((folder) => join(folder, 'initdb')).find(existsSync);
  return initdb && dirname(realpathSync(initdb));
}

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** Database servers refuse to run as root. */
export function unprivilegedUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

/** Starts a server on loopback, in a temporary folder that `stop` removes. With a primary's URL, it is a standby of that. */
export async function startLocalPostgres(
  binaries: string,
  settings: readonly string[] = [],
  primary?: string,
): Promise<LocalPostgres> {
  const folder = mkdtempSync(join(tmpdir(), 'red-postgres-'));
  const user = unprivilegedUser();
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { ...process.env, LC_ALL: 'C' } };
  const [program, ...args] = primary
    ? ['pg_basebackup', '-d', primary, '--write-recovery-conf', '--checkpoint=fast']
    : ['initdb', '-U', 'postgres', '-A', 'trust', '-E', 'UTF8'];
  execFileSync(join(binaries, program), ['-D', folder, '--no-sync', ...args], options);

  const port = await freePort();
  const all = [`port=${port}`, 'listen_addresses=127.0.0.1', 'unix_socket_directories=', ...settings];
  const start = async (): Promise<(signal: NodeJS.Signals) => Promise<unknown>> => {
    const server = spawn(join(binaries, 'postgres'), ['-D', folder, ...all.flatMap((s) => ['-c', s])], {
      ...options,
      stdio: 'ignore',
    });
    const exited = once(server, 'exit');
    for (let attempt = 0; ; attempt++) {
      try {
        execFileSync(join(binaries, 'pg_isready'), ['-q', '-h', '127.0.0.1', '-p', String(port)]);
        break;
      } catch (error) {
        if (attempt === 600) {
          server.kill('SIGQUIT');
          throw error;
        }
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    }
    return (signal) => {
      server.kill(signal);
      return exited;
    };
  };

  let end = await start();
  async function whileStopped(work: () => void): Promise<void> {
    await end('SIGINT');
    work();
    end = await start();
  }
  const backup = `${folder}-backup`;
  function copy(from: string, to: string): void {
    rmSync(to, { recursive: true, force: true });
    execFileSync('cp', ['-a', from, to]);
  }
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    async crash() {
      // Every process of the server exits at once and writes nothing, so the next start must recover from the log.
      await end('SIGQUIT');
      end = await start();
    },
    restart: () => whileStopped(() => {}),
    async backUp() {
      await whileStopped(() => copy(folder, backup));
      return () => whileStopped(() => copy(backup, folder));
    },
    async stop() {
      await end('SIGINT');
      for (const each of [folder, backup]) rmSync(each, { recursive: true, force: true });
    },
  };
}
