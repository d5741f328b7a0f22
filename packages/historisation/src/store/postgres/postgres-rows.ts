import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { RowSource } from '../ports/history-store.js';
import { forEachPart } from './copy-lines.js';
import { selectVersions, versionCondition } from './version-select.js';

/** The rows of `from`, a relation or a subquery with `bsk`, the domain and the table's columns. */
export function postgresRows(tx: SqlTransaction, table: StoredTable, from: Fragment): RowSource {
  return rowsThrough(table, (query, take) => forEachPart(tx, query(from), take));
}

/** `run` gives a query its `from`, and passes the result to `take` as lines of COPY. */
export function rowsThrough(
  table: StoredTable,
  run: (query: (from: Fragment) => Fragment, take: (lines: string[]) => void) => Promise<void>,
): RowSource {
  return {
    selectRows(query, keyed, take) {
      const columns = table.columns.map(({ name }, position) =>
        query.needed?.includes(position) === false ? raw('null') : identifier(name),
      );
      const list = join(keyed ? [raw('bsk, bdomain'), ...columns] : columns);
      return run((from) => selectVersions(table, list, from, query), take);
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
