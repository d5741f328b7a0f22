import { type Database, sql, type Table, type Transaction, transact } from '@red/core';
import type { CheckedReader } from '../../model/access/reader.js';
import { timeColumns, type VersionQuery } from '../../model/records/version-query.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { filterRows } from '../../store/memory/filter-rows.js';
import { memoryRows } from '../../store/memory/memory-rows.js';
import type { RowSource } from '../../store/ports/history-store.js';
import { asSeen } from '../../store/postgres/narrow-rows.js';
import { postgresRows } from '../../store/postgres/postgres-rows.js';
import { versionCondition } from '../../store/postgres/version-select.js';
import { selectForReader } from '../../views/secured/secured-select.js';
import { readAsSource } from '../../views/secured-tables/secured-table-source.js';
import { buildFilter, domainFilter, momentToRead } from '../build-query.js';
import { stampForOneStatement } from '../known-at.js';
import {
  emptyResult,
  type List,
  type ListRequest,
  listRows,
  type ReadResult,
  timesOf,
} from '../list-rows.js';
import { readOneKey } from '../read-one-key.js';
import { type CheckedReadOptions, checkReadOptions, pagedOptionsSchema } from '../read-options.js';
import { readShortList } from '../read-short-list.js';
import { type ReadScope, scopeOf } from '../with-table.js';
import { heldDefinitions } from './held-definitions.js';
import { readerIdentity } from './reader-identity.js';
import { visibleInMemory } from './visible-in-memory.js';

const optionsSchema = pagedOptionsSchema.omit({ fused: true });

export function checkSecuredReadOptions(given: unknown): CheckedReadOptions {
  return checkReadOptions(optionsSchema, given);
}

/**
 * Like `read`, but the filters, order and limit apply only to the rows and values that a reader may see. The options
 * must have been checked, and the `security` format migrated.
 */
export async function readSecuredTable(
  db: Database,
  table: Table,
  options: CheckedReadOptions,
  reader: CheckedReader,
): Promise<ReadResult> {
  return (
    (await readOneKey(db, table, options, reader)) ??
    (await readShortList(db, table, options, reader)) ??
    transact(db, (tx) => readInTransaction(tx, table, options, reader), { signal: options.signal })
  );
}

async function readInTransaction(
  tx: Transaction,
  table: Table,
  options: CheckedReadOptions,
  reader: CheckedReader,
): Promise<ReadResult> {
  const [scope, tables] = await Promise.all([
    scopeOf(tx, table),
    tx.kind === 'memory' ? [] : heldDefinitions(tx, table),
  ]);
  return scope ? listRows(await securedList(scope, tables, options, reader), options) : emptyResult(options);
}

/** The rows that a reader sees. `tables` are the table's `heldDefinitions`. */
export async function securedList(
  scope: ReadScope,
  tables: readonly StoredTable[],
  options: ListRequest,
  reader: CheckedReader,
): Promise<List> {
  const { tx } = scope;
  const stored = scope.layout.table;
  const versions: VersionQuery = {
    domain: domainFilter(scope, options.domain),
    ...timesOf(
      options,
      await momentToRead(scope, options.on),
      await stampForOneStatement(scope, options.knownAt),
    ),
  };
  const query = { ...buildFilter(scope, options), knownAt: 'ever' };

  const visibleRows = async (): Promise<RowSource> => {
    if (tx.kind === 'memory') {
      const seen = await visibleInMemory(scope, versions, reader);
      return memoryRows(async (asked) => filterRows(stored, seen, asked));
    }
    const times = options.history && timeColumns.filter((name) => name !== 'bdomain').join(' ');
    const source = readAsSource(tx.db, stored, tables, versionCondition(stored, versions), times);
    const { select } = await selectForReader(tx, source, reader);
    return postgresRows(tx, asSeen(stored, source), sql`(${select}) seen`);
  };
  return { ...scope, query, source: await visibleRows(), context: readerIdentity(reader) };
}
