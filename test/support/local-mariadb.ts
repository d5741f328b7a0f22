import { execFileSync } from 'node:child_process';
import type { Server } from './local-postgres.js';
import { findProgram, isAvailable, startLocalServer } from './local-server.js';

const mariadbd = findProgram('mariadbd');

export const hasMariadb = isAvailable('MariaDB', mariadbd);

/** The URL names the empty database `test`. `settings` are options of the server, such as `--max-connections=9`. */
export function startLocalMariadb(settings: readonly string[] = []): Promise<Server> {
  return startLocalServer(({ folder, port }) => {
    const common = [
      '--no-defaults',
      `--datadir=${folder}/data`,
      `--tmpdir=${folder}`,
      '--innodb-log-file-size=8M',
    ];
    // It runs as root only when told to.
    if (process.getuid?.() === 0) common.push('--user=root');
    execFileSync('mariadb-install-db', [...common, '--auth-root-authentication-method=normal'], {
      cwd: folder,
      stdio: 'pipe',
    });
    const network = ['--bind-address=127.0.0.1', `--port=${port}`, `--socket=${folder}/socket`];
    return {
      command: [mariadbd as string, ...common, ...network, ...settings],
      url: `mysql://root@127.0.0.1:${port}/test`,
    };
  });
}
