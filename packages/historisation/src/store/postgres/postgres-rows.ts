import { setImmediate } from 'node:timers/promises';
import {
  encodeFields,
  type Fragment,
  identifier,
  type SqlDatabase,
  type SqlTransaction,
  sql,
} from '@red/core';
import { join, raw } from '@red/core/internal';
import { timeColumns } from '../../model/records/version-query.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { relationsOf } from '../../views/sql/relations.js';
import type { RowSource } from '../ports/history-store.js';
import { forEachPart, queryLines } from './copy-lines.js';
import { definitionOutdated, type Fields } from './key-select.js';
import { selectVersions, versionCondition } from './version-select.js';

/** The rows of `from`, a relation or a subquery with `bsk`, the domain and the table's columns. */
export function postgresRows(tx: SqlTransaction, table: StoredTable, from: Fragment): RowSource {
  return rowsThrough(table, (query, take, isStreamed) =>
    (isStreamed && tx.db.engine === 'embedded' ? fetchParts : forEachPart)(tx, query(from), take),
  );
}

/** An embedded database gives the result of a COPY in one piece, and cannot be interrupted meanwhile. */
async function fetchParts(
  tx: SqlTransaction,
  query: Fragment,
  take: (lines: string[]) => void,
): Promise<void> {
  await tx.query(sql`declare red_streamed no scroll cursor for ${query}`);
  for (;;) {
    const lines = await queryLines(tx, sql`fetch 2000 from red_streamed`);
    if (lines.length === 0) break;
    take(lines);
    await setImmediate();
  }
  await tx.query(sql`close red_streamed`);
}

/**
 * A table's versions by single statements without a transaction, which fail unless `isUnchanged` holds. They are not
 * prepared, because the best plan depends on what a user filters by.
 */
export function rowsInOneStatement(
  db: SqlDatabase,
  table: StoredTable,
  isUnchanged: Fragment,
  signal: AbortSignal | undefined,
): RowSource {
  return rowsThrough(table, async (query, take) => {
    const { texts, values } = sql`
      select held.*, found.* from (select ${isUnchanged} offset 0) held
      left join (select true, * from (${query(relationsOf(db, table).versions)}) listed offset 0) found on true`;
    const statement = { texts, values, asLists: true, withSettings: true };
    const rows = await db.query<Fields>(statement, { signal });
    const [holds, isFound] = rows[0] as Fields;
    if (holds !== 't') throw definitionOutdated(table.name);
    if (isFound) take(rows.map((fields) => encodeFields(fields.slice(2))));
  });
}

/** `run` gives a query its `from`, and passes the result to `take` as lines of COPY. */
export function rowsThrough(
  table: StoredTable,
  run: (
    query: (from: Fragment) => Fragment,
    take: (lines: string[]) => void,
    isStreamed?: boolean,
  ) => Promise<void>,
): RowSource {
  return {
    selectRows(query, keyed, take) {
      const columns = table.columns.map(({ name }, position) =>
        query.needed?.includes(position) === false ? raw('null') : identifier(name),
      );
      if (query.withTimes) columns.unshift(raw(timeColumns.join(', ')));
      const list = join(keyed ? [raw('bsk, bdomain'), ...columns] : columns);
      return run((from) => selectVersions(table, list, from, query), take, query.isStreamed);
    },

    async countRows(query) {
      let count = 0;
      await run(
        (from) => sql`select count(*) from ${from} where ${versionCondition(table, query)}`,
        ([line]) => {
          count = Number(line);
        },
      );
      return count;
    },
  };
}
