import { type Database, RedError, type Table } from '@red/core';
import { tableProblems } from '@red/core/internal';
import { rewriteHistories } from '../history/rewrite-histories.js';
import { RowLayout } from '../model/table/row-layout.js';
import { columnOf } from '../model/table/secured-table.js';
import { afterDrop } from '../model/table/stored-table.js';
import { neverKnown } from '../model/timeline/business-time.js';
import { mergeNeighbours } from '../model/timeline/merge-neighbours.js';
import { keysIn } from '../model/timeline/touched-keys.js';
import { removeDerivedData } from '../privacy/derived/remove-derived-data.js';
import { storageOf } from '../store/storage-of.js';
import { dropFromRecords } from './drop-from-records.js';
import { installTable } from './install-table.js';
import { withStoredTable } from './with-table-lock.js';

/** Destroys a column's values in all of history, and in staged and rejected records. */
export async function dropColumn(db: Database, table: Table | string, column: string): Promise<void> {
  await withStoredTable(db, table, async (tx, previous) => {
    const columns = previous.columns.filter(({ name }) => name !== column);
    const next = {
      ...previous,
      columns,
      domains: previous.domains.map((domain) => ({
        ...domain,
        columns: domain.columns?.filter(({ name }) => name !== column),
      })),
      version: previous.version + 1,
      shapes: [...previous.shapes, afterDrop],
    };
    const problems =
      columns.length < previous.columns.length ? [...tableProblems(next)] : ['there is none of that name'];
    if (problems.length > 0) {
      throw new RedError(
        'INCOMPATIBLE_CHANGE',
        `The column ${JSON.stringify(column)} of table "${previous.name}" cannot be dropped: ${problems.join('; ')}. Nothing was changed.`,
      );
    }
    await dropFromRecords(tx, previous, columnOf(previous, column));
    await installTable(tx, { previous, next });

    // Neighbouring versions that differed only in this column are equal now.
    const stores = storageOf(tx).table(next);
    const layout = new RowLayout(next);
    const sameRow = layout.mergeable;
    for (const domain of new Set((await stores.control.list({})).map((record) => record.domain))) {
      const keys = keysIn(await stores.control.touchedKeys({ domain, committedAfter: neverKnown }));
      await rewriteHistories(layout, stores, domain, keys, ({ versions, storedStatements }) => ({
        versions: mergeNeighbours(versions, sameRow),
        storedStatements,
      }));
    }
    await removeDerivedData(tx, next);
  });
}
