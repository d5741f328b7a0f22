import { createHash } from 'node:crypto';
import {
  codecs,
  type Fragment,
  identifier,
  join,
  raw,
  rightsOf,
  type SqlDatabase,
  type SqlTransaction,
  securedSelectUnder,
  sql,
  type View,
  withLiterals,
} from '@red/core';
import { securedName } from '../../definition/secured-table.js';
import type { StoredTable } from '../../definition/stored-table.js';
import { present, timeFramesAt } from './base-views.js';
import { relationsOf } from './relations.js';
import { exposed, securedSource } from './secured-source.js';

// Citus reads shards as the current user, and a reader has no privilege on them. So these secured views only name a
// query in `adm.shard_query`, which a function of @red/security-views runs for them as the owner.

interface ShardQuery {
  /** A view names its query by this digest, so a transaction with an old snapshot never runs an outdated one. */
  readonly id: string;
  readonly view: Fragment;
  readonly columns: readonly { readonly name: string; readonly sqlType: string }[];
  /** For the reader $1, the two parameters of `rows`: their rights, and the table's last stamp. */
  readonly parameters: string;
  readonly rows: string;
}

export function shardRowsFunction(db: SqlDatabase): Fragment {
  return db.name('psa', 'shard_rows');
}

function shardQueries(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): ShardQuery[] {
  const rights = raw('$1');
  return timeFramesAt(table, present(table), raw('$2')).map((frame) => {
    const source = exposed(securedSource(db, table, tables, frame, rights));
    const rows = withLiterals(securedSelectUnder(db, source, rights));
    const parameters = withLiterals(sql`
      select ${rightsOf(db, source, raw('array[$1]'))}, (select max(tdate) from ${relationsOf(db, table).control})`);
    const declared = source.columns.map(({ name, type }) => ({ name, sqlType: codecs[type].sqlType }));
    const columns = [...source.technical.map(({ name, sqlType }) => ({ name, sqlType })), ...declared];
    const id = createHash('sha256')
      .update(JSON.stringify([parameters, rows, columns]))
      .digest('hex');
    return { id, view: db.name('psv', table.name + frame.suffix), columns, parameters, rows };
  });
}

export function shardViews(db: SqlDatabase, table: StoredTable, tables: readonly StoredTable[]): View[] {
  return shardQueries(db, table, tables).map(({ id, view, columns }) => {
    const declarations = columns.map(({ name, sqlType }) => sql`${identifier(name)} ${raw(sqlType)}`);
    return {
      name: view,
      barrier: true,
      columns: columns.map((column) => ({ ...column, expression: identifier('seen', column.name) })),
      from: sql`from ${shardRowsFunction(db)}(${id}, current_user::text) seen (${join(declarations)})`,
    };
  });
}

/** The search path is the one under which the views were made, and so has PostGIS where they need it. */
export async function storeShardQueries(
  tx: SqlTransaction,
  table: StoredTable,
  tables: readonly StoredTable[],
): Promise<void> {
  const [stored, relation] = [tx.db.name('adm', 'shard_query'), securedName(table.name)];
  tx.query(sql`delete from ${stored} where relation = ${relation}`);
  for (const { id, view, columns, parameters, rows } of shardQueries(tx.db, table, tables)) {
    tx.query(sql`
      insert into ${stored} (id, relation, view_name, columns, parameters_query, rows_query, search_path)
      values (${id}, ${relation}, ${withLiterals(view)}, ${columns.map(({ name }) => name)}, ${parameters}, ${rows},
              current_setting('search_path'))`);
  }
  await tx.settle();
}
