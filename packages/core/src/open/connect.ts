import type { Sql } from 'postgres';
import type { SqlDatabase } from '../database/database.js';
import { isNodePostgresPool, nodePostgresDriver } from '../driver/node-postgres.js';
import { openPool, postgresJsDriver } from '../driver/postgres-js.js';
import { RedError } from '../red-error.js';
import { advise } from '../remedies/advice.js';
import { type DatabaseOptions, openDatabase } from './open-database.js';

/** A `Pool` of node-postgres. It is described here, so that RED's types need neither `pg` nor `@types/pg`. */
export interface NodePostgresPool {
  readonly totalCount: number;
  readonly idleCount: number;
  connect(): Promise<unknown>;
}

/**
 * Opens a warehouse on Postgres 15 or later, from a URL or on the application's own pool of node-postgres or postgres.js 4.
 *
 * @example const db = await connect('postgres://localhost/warehouse', { prefix: 'sales' });
 */
export async function connect(
  // biome-ignore lint/suspicious/noExplicitAny: an application's pool may carry any custom types.
  target: string | Sql<any> | NodePostgresPool,
  options: DatabaseOptions = {},
): Promise<SqlDatabase> {
  if (typeof target === 'function' && 'reserve' in target && 'batch' in target) {
    return openDatabase(postgresJsDriver(target, false), options);
  }
  if (isNodePostgresPool(target)) return openDatabase(await nodePostgresDriver(target), options);
  if (typeof target !== 'string' || !/^postgres(?:ql)?:\/\//.test(target)) throw invalidTarget();

  // With `unref_sockets`, a script that forgets to close the database still ends.
  const pool = await openPool(target, { unref_sockets: true }).catch((error: unknown) => {
    // The error of postgres.js quotes the URL with its password, so it is not passed on.
    throw error instanceof RedError ? error : invalidTarget();
  });
  return openDatabase(postgresJsDriver(pool, true), options);
}

function invalidTarget(): RedError {
  return new RedError('INVALID_OPTIONS', advise`${{ kind: 'validUrl' }}`);
}
