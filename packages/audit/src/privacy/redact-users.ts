import { type SqlTransaction, sql } from '@red/core';
import {
  asText,
  changeableColumns,
  type Redactor,
  redactColumns,
  type SearchedTable,
} from '@red/surrogate-keys/internal';
import { withApplicationTriggers, withoutTriggers } from '../capture/trigger-scopes.js';
import { adm } from '../storage/names.js';
import { openTracked } from './owned-rows.js';

/**
 * Removes erased people from the columns that say who changed a tracked table. Those have no index, so only some
 * tables are read: the `linked` ones, and those that a batch of such a user wrote to. Call it before the runs are
 * redacted.
 */
export async function redactUsers(
  tx: SqlTransaction,
  redactor: Redactor,
  linked: readonly string[],
): Promise<SearchedTable[]> {
  const { db } = tx;
  if ((await changeableColumns(tx, adm(db, 'batch_write'))).size === 0) return [];
  const written = await tx.query<{ label: string; user_name: string }>(sql`
    select distinct t.relation as label, r.user_name
    from ${adm(db, 'run')} r join ${adm(db, 'batch_write')} w on w.batch = r.run_group
    join ${adm(db, 'tracked_table')} t on t.id = w.tracked join pg_class c on c.oid = t.relation
    where r.user_name ~* ${redactor.pattern}`);
  const named = written.filter(({ user_name }) => redactor.finds(user_name, 'any')).map(({ label }) => label);

  const searched: SearchedTable[] = [];
  const fields = { created_by: asText, update_by: asText };
  for (const label of new Set([...linked, ...named])) {
    const { table, history, tracked, relation } = await openTracked(tx, label);
    const columns = tracked.hasFields ? fields : {};
    const inHistory = { ...columns, history_user: asText };
    if (history)
      searched.push(...(await redactColumns(tx, { relation: history, columns: inHistory }, redactor)));
    const changing = (update: () => Promise<unknown>): Promise<unknown> =>
      withoutTriggers(tx, [relation.label], () => withApplicationTriggers(tx, update));
    searched.push(...(await redactColumns(tx, { relation: table, columns, changing }, redactor)));
  }
  return searched;
}
