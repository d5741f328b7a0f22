import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { join, raw } from '@red/core/internal';
import type { StoredTable } from '../../model/table/stored-table.js';
import type { RowSource } from '../ports/history-store.js';
import { copyLinesOut, forEachPart } from './copy-lines.js';
import { selectVersions, versionCondition } from './version-select.js';

/** The rows of `from`, a relation or a subquery with `bsk`, the domain and the table's columns. */
export function postgresRows(tx: SqlTransaction, table: StoredTable, from: Fragment): RowSource {
  return {
    selectRows(query, keyed, take) {
      const columns = table.columns.map(({ name }, position) =>
        query.needed?.includes(position) === false ? raw('null') : identifier(name),
      );
      const list = join(keyed ? [raw('bsk, bdomain'), ...columns] : columns);
      return forEachPart(tx, selectVersions(table, list, from, query), take);
    },

    async countRows(query) {
      const [count] = await copyLinesOut(
        tx,
        sql`select count(*) from ${from} where ${versionCondition(table, query)}`,
      );
      return Number(count);
    },
  };
}
