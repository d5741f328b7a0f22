import type { SqlDatabase, SqlTransaction, Statement } from '../database/database.js';
import { databaseError } from '../database/database-error.js';
import type { Connection } from '../driver/driver.js';
import { type Fragment, join, raw, sql } from '../sql/fragment.js';
import type { Host } from '../transaction/host.js';
import { notInTransaction } from './watch-host.js';

/** Settings by name. A value may be SQL that gives the same text throughout a transaction. */
export type LocalSettings = Readonly<Record<string, string | Fragment>>;

/** Under this key a handle from `within` has its own `setLocal`. It is registered, since both builds may be loaded. */
export const setsInHost: unique symbol = Symbol.for('@red/core/sets in host');

/**
 * Changes settings of RED's own, such as `adm.user_name`, until the transaction ends. `on` is a transaction or a joined
 * handle. Unlike a part of the host's transaction, this puts nothing back, and it needs no privilege of its own.
 */
export async function setLocal(on: SqlDatabase | SqlTransaction, settings: LocalSettings): Promise<void> {
  const inHost: ((settings: LocalSettings) => Promise<void>) | undefined = Reflect.get(on, setsInHost);
  await (inHost ? inHost(settings) : on.query(setting(settings)));
}

function setting(settings: LocalSettings): Statement {
  const calls = Object.entries(settings).map(
    ([name, value]) => sql`pg_catalog.set_config(${name}, ${value}, true)`,
  );
  return { ...sql`select ${join(calls)}`, asLists: true, repeated: true };
}

const command = (text: string): Statement => ({ ...raw(text), asLists: true, repeated: true });
const [savepoint, release] = [command('savepoint red_set'), command('release red_set')];

async function inSavepoint(lent: Connection, statement: Statement): Promise<void> {
  try {
    await lent.query([savepoint, statement, release]);
  } catch (error) {
    // If this fails too, there was no open transaction, or it had failed before.
    await lent.script('rollback to savepoint red_set; release savepoint red_set').catch(() => {});
    throw error;
  }
}

/** Outside a transaction the settings would be lost without an error, so this also checks that one is open. */
export async function setInHost(host: Host, lent: Connection, settings: LocalSettings): Promise<void> {
  const statement = setting(settings);
  try {
    if (!lent.sendAlone) await inSavepoint(lent, statement);
    else {
      // SQL may fail, and only a batch leaves the transaction usable then.
      const mayFail = Object.values(settings).some((value) => typeof value !== 'string');
      await (mayFail ? lent.query([statement]) : lent.sendAlone(statement));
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
