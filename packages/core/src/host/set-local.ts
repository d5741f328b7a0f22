import type { Database, SqlDatabase, SqlTransaction, Statement } from '../database/database.js';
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

/**
 * Outside a transaction the settings would be lost without an error, so this also checks that one is open. A value in SQL
 * fails if the role lacks a privilege. Until it has worked on this database, it is sent so that a failure can be undone.
 */
export async function setInHost(
  db: Database,
  host: Host,
  lent: Connection,
  settings: LocalSettings,
): Promise<void> {
  const statement = setting(settings);
  const proven = db.slot('core/settings that worked', () => new Set<string>());
  const mayFail = Object.entries(settings).some(
    ([name, value]) => typeof value !== 'string' && !proven.has(name),
  );
  const isOpen = host.hooks !== undefined || host.isTransaction;
  try {
    if (lent.sendAlone) await (mayFail ? lent.query([statement]) : lent.sendAlone(statement));
    else await (isOpen && !mayFail ? lent.query([statement]) : inSavepoint(lent, statement));
    if (lent.sendAlone && !isOpen) {
      const tests = Object.entries(settings).map(
        ([name, value]) => sql`pg_catalog.current_setting(${name}) = ${value}`,
      );
      const kept = await lent.sendAlone(sql`select 'kept' as outcome where ${join(tests, ' and ')}`);
      if (kept.length === 0) throw notInTransaction();
    }
    for (const name of Object.keys(settings)) proven.add(name);
  } catch (error) {
    throw databaseError(error, undefined, true);
  }
}
