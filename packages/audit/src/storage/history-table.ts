import { type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import { freeName } from '../model/free-name.js';
import { makePrivate } from './make-private.js';
import type { Relation } from './relation.js';

/** What an entry says about a change. The table's own columns follow, holding the row as it was before. */
export const entryColumns = {
  history_step: 'bigint not null',
  history_position: 'bigint not null',
  history_at: 'timestamptz not null',
  // Transaction numbers start again in another cluster, so a transaction is identified by its number and its start.
  history_began: 'timestamptz not null',
  history_transaction: 'xid8 not null',
  history_batch: 'integer',
  history_operation: 'text not null',
  history_role: 'text not null',
  history_user: 'text',
  history_pending: 'jsonb',
};

/** Creates an empty history table and gives its name, which is that of the application's table unless it is taken. */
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
