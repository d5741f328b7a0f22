import type { Table, Transaction } from '@red/core';
import { checkInput } from '@red/core/internal';
import type { CheckedReader } from '../../model/access/reader.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import { filterRows } from '../../store/memory/filter-rows.js';
import { versionCondition } from '../../store/postgres/version-select.js';
import { storageOf } from '../../store/storage-of.js';
import { selectForReader } from '../../views/secured/secured-select.js';
import { readAsSource } from '../../views/secured-tables/secured-table-source.js';
import { buildFilter, domainFilter, momentToRead } from '../build-query.js';
import { stampForOneStatement } from '../known-at.js';
import { type ReadOptions, readOptionsSchema } from '../read-options.js';
import { type Row, selectFrom } from '../select-rows.js';
import { scopeOf } from '../with-table.js';
import { visibleInMemory } from './visible-in-memory.js';

export type SecuredReadOptions<T extends Table = Table, WithDomain extends boolean = boolean> = Omit<
  ReadOptions<T, WithDomain>,
  'fused'
>;

const optionsSchema = readOptionsSchema.omit({ fused: true });

export function checkSecuredReadOptions(given: SecuredReadOptions): SecuredReadOptions {
  return checkInput(optionsSchema, given, 'The options of the read');
}

/**
 * Like `read`, but the filters, order and limit apply only to the rows and values that a reader may see. The options
 * must have been checked.
 */
export async function readSecuredTable(
  tx: Transaction,
  table: Table,
  options: SecuredReadOptions,
  reader: CheckedReader,
): Promise<Row[]> {
  const [scope, tables] = await Promise.all([scopeOf(tx, table), storageOf(tx).catalog.definitions()]);
  if (!scope) return [];
  const stored = scope.layout.table;
  const versions: VersionQuery = {
    domain: domainFilter(scope, options.domain),
    on: await momentToRead(scope, options.on),
    knownAt: await stampForOneStatement(scope, options.knownAt),
  };
  const filter = buildFilter(scope, options);

  if (tx.kind === 'memory') {
    const seen = await visibleInMemory(scope, versions, reader);
    const selected = filterRows(stored, seen, filter);
    return selected.map(({ row, domain }) => scope.shape.shown(row, domain, options.withDomain));
  }
  const source = readAsSource(tx.db, stored, tables, versionCondition(stored, versions));
  const { select } = await selectForReader(tx, source, reader);
  return selectFrom(tx, scope, select, filter, options);
}
