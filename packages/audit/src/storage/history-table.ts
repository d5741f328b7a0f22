import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { freeName } from '../columns/free-name.js';
import type { Relation } from '../tracking/find-relation.js';
import { makePrivate } from './make-private.js';

/** What an entry says about a change. The table's own columns follow, holding the row as it was before. */
export const entryColumns = {
  history_step: 'bigint not null',
  history_position: 'bigint not null',
  history_at: 'timestamptz not null',
  // Transaction numbers start again in another cluster, so it takes both to tell transactions apart.
  history_began: 'timestamptz not null',
  history_transaction: 'xid8 not null',
  history_batch: 'integer',
  history_operation: 'text not null',
  history_role: 'text not null',
  history_user: 'text',
  history_pending: 'jsonb',
};

/** Gives the name of the new table: the application's own where that is free. */
export async function createHistoryTable(tx: SqlTransaction, { schema, name }: Relation): Promise<string> {
  const relations = await tx.query<{ name: string }>(sql`
    select relname as name
    from pg_class
    where relnamespace = (select oid from pg_namespace where nspname = ${tx.db.schema('history')})`);
  const taken = new Set(relations.map((relation) => relation.name));
  const historyName = freeName(taken.has(name) ? `${schema}_${name}` : name, taken);
  const history = tx.db.name('history', historyName);
  const columns = Object.entries(entryColumns).map(([column, type]) => raw(`${column} ${type}`));
  await tx.script(
    sql`create table ${history} (${join(columns)}); alter table ${history} replica identity full`,
  );
  await makePrivate(tx, 'table', [history]);
  return historyName;
}

export function indexByKey(
  tx: SqlTransaction,
  id: number,
  history: Fragment,
  key: Fragment[],
): Promise<void> {
  const index = `red_history_key_${id}`;
  return tx.script(sql`
    drop index if exists ${tx.db.name('history', index)};
    create index ${raw(index)} on ${history} (${join(key)})`);
}
