import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Server, unprivilegedUser } from './local-postgres.js';
import { findProgram, startLocalServer } from './local-server.js';

export const pgbouncer: string | undefined = findProgram('pgbouncer');

/** A pooler in transaction mode before a server's databases, which hands its connections to the clients in turn. */
export function startLocalPgBouncer(serverUrl: string, connections: number = 3): Promise<Server> {
  const { hostname, port: serverPort, pathname, username, password } = new URL(serverUrl);
  const target = `host=${hostname} port=${serverPort || 5432} user=${username}`;
  return startLocalServer(({ folder, port }) => {
    const settings = [
      '[databases]',
      `* = ${target}${password && ` password=${password}`}`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${port}`,
      'unix_socket_dir =',
      'auth_type = any',
      'pool_mode = transaction',
      `default_pool_size = ${connections}`,
      'max_client_conn = 500',
      'server_round_robin = 1',
      // Or all that a busy test has opened would go on taking turns, each with cold caches.
      'server_lifetime = 5',
      unprivilegedUser() ? 'user = nobody' : '',
    ];
    chmodSync(folder, 0o755);
    writeFileSync(join(folder, 'pgbouncer.ini'), settings.join('\n'));
    return {
      command: [pgbouncer as string, 'pgbouncer.ini'],
      url: `postgres://${username}@127.0.0.1:${port}${pathname}`,
    };
  });
}
