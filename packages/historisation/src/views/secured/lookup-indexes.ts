import { createHash } from 'node:crypto';
import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { asSeparateStatements, join, oneConnectionPerWorker, raw, withLiterals } from '@red/core/internal';
import type { RowFilter } from '../../model/table/secured-shape.js';

/**
 * Creates the indexes that find a table's rows by this key, or by one of the columns `filtered`, and drops outdated ones. A B-tree refuses entries over 2.7
 * kB, so a text key gets a hash index. Other text gets an SP-GiST index, which also copes with many
 * equal values.
 */
export async function installLookupIndexes(
  tx: SqlTransaction,
  table: Fragment,
  key: readonly RowFilter[],
  filtered: readonly RowFilter[],
): Promise<void> {
  const texts = key.filter(({ type }) => type === 'text');
  const others = key.filter(({ type }) => type !== 'text');
  // The schema is left out, so that the index keeps its name in a copy with another schema prefix.
  const unqualified = withLiterals(table).replace(/^"\w+"\./, '');
  const wanted = new Map(
    [
      ...texts.map((column) => ({ method: key.length === 1 ? 'hash' : 'spgist', columns: [column] })),
      ...(others.length > 0 ? [{ method: 'btree', columns: others }] : []),
      ...filtered
        .filter(({ id }) => key.length !== 1 || key[0]?.id !== id)
        .map((column) => ({ method: column.type === 'text' ? 'spgist' : 'btree', columns: [column] })),
    ].map((index) => {
      const identity = JSON.stringify([unqualified, index.method, index.columns.map(({ id }) => id)]);
      return [`lookup_${createHash('sha256').update(identity).digest('hex').slice(0, 24)}`, index];
    }),
  );
  const installed = await tx.query<{ name: string; qualified: string }>(sql`
    select relname as name, oid::regclass as qualified from pg_index join pg_class on oid = indexrelid
    where indrelid = ${withLiterals(table)}::regclass and relname ~ '^lookup_[0-9a-f]{24}$'`);

  tx.limitLockWaits();
  for (const { name, qualified } of installed) {
    if (!wanted.delete(name))
      await tx.script(asSeparateStatements([oneConnectionPerWorker, sql`drop index ${raw(qualified)}`]));
  }
  for (const [name, { method, columns }] of wanted) {
    const list = join(columns.map((column) => identifier(column.name)));
    const create = sql`create index ${identifier(name)} on ${table} using ${raw(method)} (${list})`;
    await tx.script(asSeparateStatements([oneConnectionPerWorker, create]));
  }
}
