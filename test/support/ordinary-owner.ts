import postgres from 'postgres';
import { pgbouncer, startLocalPgBouncer } from './local-pgbouncer.js';
import type { Server } from './local-postgres.js';
import { isAvailable } from './local-server.js';

/** What a site may have set for a role, and RED's results must not depend on. */
const settings = {
  timezone: 'Pacific/Chatham',
  datestyle: 'SQL, DMY',
  intervalstyle: 'sql_standard',
  search_path: 'nowhere',
  bytea_output: 'escape',
  extra_float_digits: '-3',
  standard_conforming_strings: 'off',
  default_transaction_isolation: 'serializable',
};

/**
 * The most restricted connection that a warehouse's owner may have: a role with unusual settings, behind PgBouncer in
 * transaction mode where that is installed. The role has the database's name. `renewDatabase` lets it create objects.
 */
export async function startOrdinaryOwner(superuserUrl: string): Promise<Server> {
  const name = new URL(superuserUrl).pathname.slice(1);
  const admin = postgres(superuserUrl, { max: 1 });
  await admin.unsafe(`create role ${name} login password '${name}'`);
  for (const [setting, value] of Object.entries(settings))
    await admin.unsafe(`alter role ${name} set ${setting} = '${value}'`);
  await admin.end();

  const url = Object.assign(new URL(superuserUrl), { username: name, password: name }).href;
  return isAvailable('PgBouncer', pgbouncer) ? startLocalPgBouncer(url, 60) : { url, stop: async () => {} };
}
