import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';

/** Selects the entries that somebody's write made, as opposed to those of a pause in tracking. */
export const isWrite: Fragment = raw(`history_operation not in ('track', 'untrack')`);

/** Users are indexed by a hash: a writer can set a name of any length, and numbers are quicker to compare. */
export function userHash(user: Fragment): Fragment {
  return sql`hashtextextended(${user}, 0)`;
}

/** For the activity feed. A write that names no user pays for only one of the two. */
export function indexActivity(tx: SqlTransaction, id: number, history: Fragment): Promise<void> {
  return tx.script(sql`
    create index ${identifier(`red_history_time_${id}`)} on ${history} (history_at) where ${isWrite};
    create index ${identifier(`red_history_user_${id}`)} on ${history} (${userHash(sql`history_user`)}, history_at)
      where history_user is not null and ${isWrite}`);
}

/** Finds a row's entries in their order. It replaces the index of an earlier key. */
export function indexKey(
  tx: SqlTransaction,
  id: number,
  history: Fragment,
  key: readonly string[],
): Promise<void> {
  const name = `red_history_key_${id}`;
  // An index has at most 32 columns.
  const columns = [...key, 'history_step'].slice(0, 32).map((column) => identifier(column));
  return tx.script(sql`
    drop index if exists ${tx.db.name('history', name)};
    create index ${identifier(name)} on ${history} (${join(columns)})`);
}
