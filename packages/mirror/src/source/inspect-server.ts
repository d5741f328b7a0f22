import { sql } from '@red/core';
import { raw } from '@red/core/internal';
import { blocked } from '../model/mirror-errors.js';
import { connectToSource, type SourceConnection, sourceCodeOf } from './source-connection.js';

/** The source's server and database, and the login there. */
export interface Server {
  /** The cluster's system identifier. */
  readonly system: string;
  readonly database: string;
  readonly version: number;
  /** The login and the database, quoted for SQL. */
  readonly role: string;
  readonly quotedDatabase: string;
  readonly mayPublish: boolean;
  readonly freeSlots: number;
  readonly walLevel: string;
  readonly isStandby: boolean;
  /** Commits may wait for any replication connection, whatever its name. */
  readonly waitsForAnyone: boolean;
  /** The decimals of the type `money`, which depend on the locale. */
  readonly moneyScale: number;
}

/** From this version on, a partitioned table can be published as one. */
export const minVersion = 130_000;

export async function inspectServer(source: SourceConnection): Promise<Server> {
  const [row] = await source.query(sql`
    select json_build_object(
      'system', (select system_identifier::text from pg_control_system()), 'database', current_database(),
      'version', current_setting('server_version_num')::int,
      'role', quote_ident(current_user), 'quotedDatabase', quote_ident(current_database()),
      'mayPublish', has_database_privilege(current_database(), 'create'),
      'freeSlots', current_setting('max_replication_slots')::int - (select count(*) from pg_replication_slots),
      'walLevel', current_setting('wal_level'), 'isStandby', pg_is_in_recovery(),
      'waitsForAnyone', current_setting('synchronous_standby_names') ~ '\\*',
      'moneyScale', scale(1::money::numeric)) as server`);
  return JSON.parse(row?.server as string);
}

/** What keeps this server and login from logical replication, each with its fix. */
export async function serverProblems(
  url: string,
  server: Server,
  signal: AbortSignal | undefined,
): Promise<string[]> {
  const { version, walLevel, isStandby } = server;
  return [
    version < minVersion && 'It needs Postgres 13 or later',
    isStandby && 'It is a standby. Give the URL of its primary',
    walLevel !== 'logical' &&
      `Its wal_level is ${walLevel}. Run ALTER SYSTEM SET wal_level = logical, or turn logical replication on at your provider, and restart the server`,
    server.waitsForAnyone &&
      "Its synchronous_standby_names has *, so the application's commits could wait for the mirror. List the standbys there by name",
    await replicationProblem(url, server, signal),
  ].filter((problem) => problem !== false);
}

/** Providers grant replication in ways of their own, so only an attempt tells. */
async function replicationProblem(
  url: string,
  { role }: Server,
  signal: AbortSignal | undefined,
): Promise<string | false> {
  try {
    const connection = await connectToSource(url, 'replication', signal);
    await connection.run(raw('IDENTIFY_SYSTEM')).finally(connection.close);
    return false;
  } catch (error) {
    const code = sourceCodeOf(error);
    if (code === '42501')
      return `The login may not replicate. Run ALTER ROLE ${role} REPLICATION, or on Amazon RDS GRANT rds_replication TO ${role}`;
    if (code === '53300') return 'It has no free WAL sender. Raise max_wal_senders, and restart the server';
    if (code === '08P01' || code === '42601')
      return 'It takes no replication connection at this URL. Connect to the server itself, and not to a pooler';
    throw error;
  }
}

export function refuseProblems({ database }: Server, problems: readonly string[]): void {
  const shown =
    problems.slice(0, 10).join('. ') +
    (problems.length > 10 ? `. There are ${problems.length - 10} more` : '');
  if (problems.length > 0) throw blocked(`The database "${database}" cannot be mirrored yet. ${shown}`);
}
