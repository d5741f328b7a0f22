import type { Database, RowOf, Table } from '@red/core';
import { groupBy, inBatches } from '../model/batches.js';
import { isTrackedName } from '../model/privacy/tracked-parents.js';
import { byStart } from '../model/timeline/timeline.js';
import { countMissingInViews } from '../store/postgres/count-missing-references.js';
import { findParents } from './find-parents.js';
import { settledStamp } from './known-at.js';
import { withTable } from './with-table.js';

/** A version of a child row that refers to a parent which does not exist. */
export interface MissingReference<Row = Record<string, unknown>> {
  readonly reference: string;
  readonly parent: string;
  /** The child's version that holds the reference. */
  readonly row: Row;
  readonly domain: string;
  readonly from: string;
  readonly to: string;
}

/** The open versions that refer to a parent without any version. The views CV and CVR show the same in SQL. */
export async function missingReferences<T extends Table>(
  db: Database,
  table: T,
  options: { readonly signal?: AbortSignal | undefined } = {},
): Promise<MissingReference<RowOf<T>>[]> {
  const found = await withTable(db, table, options, async (scope) => {
    const { storage, stores, layout, shape } = scope;
    const knownAt = await settledStamp(scope, undefined);
    const missing: MissingReference[] = [];
    for (const keys of inBatches(await stores.history.storedKeys())) {
      const versions = await stores.history.select({ keys, knownAt });
      versions.sort((a, b) => a.bsk - b.bsk || byStart(a, b));
      const rows = versions.map(({ row }) => row);
      for (const reference of layout.table.references) {
        const parent = await storage.catalog.definition(reference.table);
        // RED does not check a reference to a tracked table.
        if (!parent && isTrackedName(reference.table)) continue;
        const parents = await findParents(scope, reference, rows, parent && storage.table(parent), {});
        const names = { reference: reference.name, parent: reference.table };
        for (const { row, domain, from, to } of versions.filter((_, index) => parents[index]?.length === 0)) {
          const interval = { from: layout.time.show(from), to: layout.time.show(to) };
          missing.push({ ...names, row: shape.row(row), domain, ...interval });
        }
      }
    }
    return missing;
  });
  return found ?? [];
}

/** By domain, how many `missingReferences` would list. Postgres counts them without sending a row. */
export async function countMissingReferences(db: Database, table: Table): Promise<Map<string, number>> {
  if (db.kind === 'memory') {
    const missing = await missingReferences(db, table);
    return new Map(
      Array.from(
        groupBy(missing, ({ domain }) => domain),
        ([domain, { length }]) => [domain, length],
      ),
    );
  }
  const counts = await withTable(db, table, {}, async ({ tx, layout, storage }) =>
    tx.kind === 'postgres' && layout.table.references.length > 0
      ? countMissingInViews(tx, layout.table, await storage.catalog.definitions())
      : undefined,
  );
  return counts ?? new Map();
}
