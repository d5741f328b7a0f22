import type { Settings, SqlDatabase, SqlTransaction } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import type { Connection } from '../driver/driver.js';
import { type Fragment, join, raw, sql } from '../sql/fragment.js';
import type { Host } from '../transaction/host.js';
import { notInTransaction } from './watch-host.js';

/** Under this key a handle from `within` has its own `setLocal`. It is registered, since both builds may be loaded. */
export const setsInHost: unique symbol = Symbol.for('@red/core/sets in host');

/**
 * Changes settings of RED's own, such as `adm.user_name`, until the transaction ends. `on` is a transaction or a joined
 * handle. Unlike a part of the host's transaction, this puts nothing back, and it needs no privilege.
 */
export async function setLocal(on: SqlDatabase | SqlTransaction, settings: Settings): Promise<void> {
  const inHost: ((settings: Settings) => Promise<void>) | undefined = Reflect.get(on, setsInHost);
  await (inHost ? inHost(settings) : on.query(setting(settings)));
}

function setting(settings: Settings): Fragment {
  const calls = Object.entries(settings).map(
    ([name, value]) => sql`pg_catalog.set_config(${name}, ${value}, true)`,
  );
  return sql`select ${join(calls)}`;
}

/** Outside a transaction the settings would be lost without an error, so this also checks that one is open. */
export async function setInHost(host: Host, lent: Connection, settings: Settings): Promise<void> {
  const statement = setting(settings);
  try {
    if (host.hooks) await lent.query([statement]);
    else if (!lent.sendAlone) await lent.query([raw('savepoint red_set'), statement, raw('release red_set')]);
    else {
      await lent.sendAlone(statement);
      if (host.isTransaction) return;
      const tests = Object.entries(settings).map(
        ([name, value]) => sql`pg_catalog.current_setting(${name}) = ${value}`,
      );
      const kept = await lent.sendAlone(sql`select 'kept' as outcome where ${join(tests, ' and ')}`);
      if (kept.length === 0) throw notInTransaction();
    }
  } catch (error) {
    throw databaseError(error, undefined, true);
  }
}
