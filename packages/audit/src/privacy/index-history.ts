import { identifier, type SqlTransaction, sql } from '@red/core';
import { join } from '@red/core/internal';
import { historyOf, readTracked } from '../storage/tracked-table.js';
import { historyNameOf, isKeyType, type OpenTable } from './owned-rows.js';

/** Lets an erasure find entries by these columns without reading the history, unless an index does so already. */
export async function indexHistory(
  tx: SqlTransaction,
  open: Pick<OpenTable, 'history' | 'tracked'>,
  columns: readonly string[],
): Promise<void> {
  const names = columns.flatMap((name) => historyNameOf(open, name) ?? []);
  const { history, tracked } = open;
  if (!history || names.length < columns.length) return;
  const types = tracked.columns.flatMap(({ historyName, historyType }) =>
    names.includes(historyName) ? historyType : [],
  );
  if (!types.every(isKeyType)) return;
  const found = await tx.query(sql`
    select from pg_index
    where indrelid = format('%I.%I', ${tx.db.schema('history')}::text, ${tracked.historyName}::text)::regclass
      and (indkey::smallint[])[:${names.length - 1}] @> array(
        select attnum from pg_attribute where attrelid = indrelid and attname = any(${names}::name[]))`);
  if (found.length > 0) return;
  tx.limitLockWaits();
  // The entry of an insert has nothing but the key, and so costs nothing here.
  const last = identifier(names.at(-1) as string);
  await tx.script(
    sql`create index on ${history} (${join(names.map((name) => identifier(name)))}) where ${last} is not null`,
  );
}

/** The same for a migration, which must not adapt the history to its table. */
export async function indexStoredHistory(
  tx: SqlTransaction,
  oid: string,
  columns: readonly string[],
): Promise<void> {
  const tracked = await readTracked(tx, oid);
  if (tracked?.historyName) await indexHistory(tx, { tracked, history: historyOf(tx.db, tracked) }, columns);
}
