import { openTracked, withoutTriggers } from '@red/audit/internal';
import { type SqlTransaction, sql } from '@red/core';
import {
  asText,
  changeableColumns,
  type Redactor,
  redactColumns,
  type SearchedTable,
} from '@red/surrogate-keys/internal';

/**
 * Takes erased people out of the columns that say who changed a tracked table. Those have no index, so it reads only the
 * `linked` tables, and those that a batch of such a user wrote to. Call it while the batches still name their users.
 */
export async function eraseUsers(
  tx: SqlTransaction,
  redactor: Redactor,
  linked: readonly string[],
): Promise<SearchedTable[]> {
  const adm = (name: string): ReturnType<typeof tx.db.name> => tx.db.name('adm', name);
  if ((await changeableColumns(tx, adm('batch_write'))).size === 0) return [];
  const written = await tx.query<{ label: string; user_name: string }>(sql`
    select distinct t.relation as label, r.user_name
    from ${adm('run')} r join ${adm('batch_write')} w on w.batch = r.run_group
    join ${adm('tracked_table')} t on t.id = w.tracked join pg_class c on c.oid = t.relation
    where r.user_name ~* ${redactor.pattern}`);
  const named = written.filter(({ user_name }) => redactor.finds(user_name, 'any')).map(({ label }) => label);

  const searched: SearchedTable[] = [];
  const fields = { created_by: asText, update_by: asText };
  for (const label of new Set([...linked, ...named])) {
    const { table, history, tracked, relation } = await openTracked(tx, label);
    const columns = tracked.hasFields ? fields : {};
    if (history)
      searched.push(
        ...(await redactColumns(
          tx,
          { relation: history, columns: { ...columns, history_user: asText } },
          redactor,
        )),
      );
    const changing = (update: () => Promise<unknown>): Promise<unknown> =>
      withoutTriggers(tx, [relation.label], async () => {
        // The application's own triggers fire, and may name its tables without a schema.
        tx.script(sql`set local search_path to default`);
        await update();
        await tx.script(sql`set constraints all immediate; set local search_path = pg_catalog, pg_temp`);
      });
    searched.push(...(await redactColumns(tx, { relation: table, columns, changing }, redactor)));
  }
  return searched;
}
