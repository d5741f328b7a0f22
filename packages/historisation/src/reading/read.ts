import { checkInput, type Database, type RowOf, type Table } from '@red/core';
import { inBatches } from '../batches.js';
import { buildQuery } from './build-query.js';
import { settledStamp, stampForOneStatement } from './known-at.js';
import { type ReadOptions, readOptionsSchema } from './read-options.js';
import { placeName, selectAt } from './select-versions.js';
import { withTable } from './with-table.js';

/**
 * The rows of a table on a business date, as known at a technical time. A table that was never loaded has none.
 *
 * @example await read(db, customer, { on: '2026-03-01', knownAt: run.knownAt, where: { region: 'North' } });
 */
export async function read<T extends Table>(
  db: Database,
  table: T,
  options: ReadOptions<T> = {},
): Promise<RowOf<T>[]> {
  const checked = checkInput(readOptionsSchema, options, 'The options of the read');
  const rows = await withTable(db, table, checked, async (scope) => {
    const { history } = scope.stores;
    const { knownAt, fused } = checked;
    const query = {
      ...(await buildQuery(scope, checked)),
      knownAt: fused ? await settledStamp(scope, knownAt) : await stampForOneStatement(scope, knownAt),
    };
    const found = fused
      ? (await selectAt(scope, query, fused, history.select)).map(({ row }) => row)
      : await history.selectRows(query);
    return found.map((row) => scope.shape.row(row));
  });
  return rows ?? [];
}

/**
 * Like `read`, but it holds one page of rows at a time and no connection in between. All pages show what was known
 * when it began.
 */
export async function* readStream<T extends Table>(
  db: Database,
  table: T,
  options: ReadOptions<T> = {},
): AsyncGenerator<RowOf<T>> {
  const checked = checkInput(readOptionsSchema, options, 'The options of the read');
  const start = await withTable(db, table, checked, async (scope) => {
    const query = {
      ...(await buildQuery(scope, checked)),
      knownAt: await settledStamp(scope, checked.knownAt),
    };
    return { query, places: await selectAt(scope, query, checked.fused, scope.stores.history.selectPlaces) };
  });
  if (!start) return;

  const { domain, on, knownAt } = start.query;
  for (const places of inBatches(start.places)) {
    const page = await withTable(db, table, checked, async ({ stores, shape }) => {
      const versions = await stores.history.select({
        domain,
        on,
        knownAt,
        keys: places.map(({ bsk }) => bsk),
      });
      const rows = new Map(versions.map((version) => [placeName(version), version.row]));
      return places.flatMap((place) => rows.get(placeName(place)) ?? []).map((row) => shape.row(row));
    });
    yield* page ?? [];
  }
}
