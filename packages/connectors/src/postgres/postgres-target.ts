import { RedError, type SqlDatabase } from '@red/core';
import type { Sql } from 'postgres';
import { addressOf } from '../remote/remote-options.js';

// biome-ignore lint/suspicious/noExplicitAny: a host's pool may carry any custom types.
export type Pool = Sql<any>;

/** A URL, the application's own postgres.js 4 pool, or a RED handle. */
export type PostgresTarget = string | Pool | SqlDatabase;

export function isWarehouse(target: PostgresTarget): target is SqlDatabase {
  return typeof target === 'object' && target?.kind === 'postgres';
}

/** Identifies the database and the login in a cursor's name, and refuses an invalid target. */
export function serverOf(target: PostgresTarget): unknown {
  if (isWarehouse(target)) return 'warehouse';
  if (typeof target === 'string' && /^postgres(?:ql)?:\/\//.test(target)) return addressOf(target);
  if (typeof target === 'function' && 'reserve' in target && 'batch' in target) {
    const { host, port, database, user, connection } = target.options;
    return [host, port, database, user, connection.search_path];
  }
  throw new RedError(
    'INVALID_OPTIONS',
    'postgres() takes a postgres:// URL, a postgres.js 4 pool, or a handle from connect() or openEmbedded().',
  );
}

/** Equal for targets on one database, whatever their logins. */
export function databaseOf(target: PostgresTarget): unknown {
  if (isWarehouse(target)) return target;
  if (typeof target !== 'string') {
    const { host, port, database } = target.options;
    return `postgres://${host.map((name, index) => `${name}:${port[index]}`)}/${database}`;
  }
  const [, hosts, database, query] = /^\w+:\/\/(?:[^/?]*@)?([^/?]*)\/?([^?]*)\??(.*)/s.exec(target) ?? [];
  // If the URL leaves part of the address to defaults or parameters, only an equal URL is sure to be the same database.
  if (!hosts || !database || /(?:^|&)(?:host|port|dbname|target_session_attrs|options)=/.test(query ?? ''))
    return target;
  return `postgres://${hosts.split(',').map((host) => (/:\d+$/.test(host) ? host : `${host}:5432`))}/${database}`;
}
