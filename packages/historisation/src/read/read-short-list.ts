import type { Database, Table } from '@red/core';
import type { CheckedReader } from '../model/access/reader.js';
import { checkTable } from '../model/table/check-table.js';
import { NotNarrow, openNarrowRows } from '../store/postgres/narrow-rows.js';
import { readPageSecret } from '../store/postgres/page-secret.js';
import { rowsInOneStatement } from '../store/postgres/postgres-rows.js';
import { buildFilter, domainFilter, keysNamedBy } from './build-query.js';
import { withKnownTable } from './known-table.js';
import { type List, listRows, type ReadResult } from './list-rows.js';
import type { CheckedReadOptions } from './read-options.js';
import { readerIdentity } from './secured/reader-identity.js';

/** For more rows than this, COPY in a transaction is quicker. */
const maxRows = 1000;

/**
 * The fast path for a short list of today's rows, for the owner or a reader with attributes. It returns nothing for any
 * other read, and on any doubt or error. The caller then reads in a transaction.
 */
export async function readShortList(
  db: Database,
  table: Table,
  options: CheckedReadOptions,
  reader?: CheckedReader,
): Promise<ReadResult | undefined> {
  checkTable(table);
  const { page, limit = page?.size, on, knownAt, fused, signal } = options;
  const isShort = limit !== undefined && limit <= maxRows;
  if (!isShort || on !== undefined || knownAt !== undefined || fused) return undefined;
  if (reader && Object.keys(reader.attributes).length === 0) return undefined;

  return withKnownTable(db, table, signal, async (known) => {
    const { layout, shape } = known;
    const query = { ...buildFilter(known, options), domain: domainFilter(known, options.domain) };
    const storage = { pageSecret: () => readPageSecret(known.db, known.db) };
    const list = (parts: Pick<List, 'query' | 'source' | 'context'>): Promise<ReadResult> =>
      listRows({ storage, layout, shape, ...parts }, options);

    if (!reader) {
      // A transaction finds listed keys through the key map.
      if (keysNamedBy(layout, query.conditions)) return undefined;
      const source = rowsInOneStatement(known.db, layout.table, known.isUnchanged, signal);
      return list({ query: { ...query, on: layout.time.now() }, source });
    }
    known.narrow ??= openNarrowRows(known.db, layout.table, known.isUnchanged, signal);
    const source = (await known.narrow)?.(reader, layout.time.now(), signal);
    if (!source) return undefined;
    const context = page && readerIdentity(reader);
    return list({ query: { ...query, knownAt: 'ever' }, source, context }).catch((error: unknown) => {
      if (error instanceof NotNarrow) return undefined;
      throw error;
    });
  });
}
