import {
  type Database,
  type MemoryDatabase,
  type SqlDatabase,
  sql,
  type Transaction,
  transact,
} from '@red/core';
import { fixedStatement, isJoined, setLocal } from '@red/core/internal';

// On Postgres the acting user is a setting of the transaction, which audit's triggers read too. So it ends with the
// transaction and follows the host's savepoints, neither of which RED sees.

function userSetting(db: SqlDatabase): string {
  return `${db.schema('adm')}.user_name`;
}

/** Transactions in memory run one at a time, so one value serves them all. */
function memoryStamp(db: MemoryDatabase): { user: string | undefined } {
  return db.slot('registry/acting user', () => ({ user: undefined }));
}

/** Sets the user for the rest of a transaction, which is given as itself or as a joined handle. */
export async function setActingUser(on: Database | Transaction, user: string | undefined): Promise<void> {
  if (on.kind === 'postgres') return setLocal(on, { [userSetting('db' in on ? on.db : on)]: user ?? '' });
  if (!('db' in on)) return transact(on, (tx) => setActingUser(tx, user));
  const stamp = memoryStamp(on.db);
  const before = stamp.user;
  stamp.user = user;
  on.onRollback(() => Object.assign(stamp, { user: before }));
  on.onCommit(() => Object.assign(stamp, { user: undefined }));
}

/** The user that is stamped on the transaction. A handle that has joined none has no user, and sends nothing. */
export async function actingUser(on: Database | Transaction): Promise<string | undefined> {
  if (!('db' in on) && !isJoined(on)) return undefined;
  if (on.kind === 'memory') return 'db' in on ? memoryStamp(on.db).user : transact(on, actingUser);
  const db = 'db' in on ? on.db : on;
  const [row] = await on.query(
    fixedStatement(
      db,
      'registry/acting user',
      () => sql`select pg_catalog.current_setting(${userSetting(db)}, true) as name`,
    ),
  );
  return row?.name || undefined;
}
