import { encodeFields, type Table, type Transaction } from '@red/core';
import { checkInput, compareText, decodeFields } from '@red/core/internal';
import { groupBy } from '../../model/batches.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import { parentKeyReader, RowLayout } from '../../model/table/row-layout.js';
import {
  type Hop,
  type SecuredTable,
  securedTable,
  type TableFilter,
} from '../../model/table/secured-table.js';
import { filterRows } from '../../store/memory/filter-rows.js';
import type { KeyedVersion } from '../../store/ports/history-store.js';
import { versionCondition } from '../../store/postgres/version-select.js';
import { storageOf } from '../../store/storage-of.js';
import { selectForRoles } from '../../views/secured/secured-select.js';
import { readAsSource } from '../../views/secured-tables/secured-table-source.js';
import { buildFilter, domainFilter, momentToRead } from '../build-query.js';
import { stampForOneStatement } from '../known-at.js';
import { type ReadOptions, readOptionsSchema } from '../read-options.js';
import { type Row, selectFrom } from '../select-rows.js';
import { type ReadScope, scopeOf } from '../with-table.js';

type Fields = readonly (string | null)[];
type Step = (child: KeyedVersion, domain: string) => KeyedVersion | undefined;

export type SecuredReadOptions<T extends Table = Table, WithDomain extends boolean = boolean> = Omit<
  ReadOptions<T, WithDomain>,
  'fused'
>;

const optionsSchema = readOptionsSchema.omit({ fused: true });

export function checkSecuredReadOptions(given: SecuredReadOptions): SecuredReadOptions {
  return checkInput(optionsSchema, given, 'The options of the read');
}

/** Returns the function that gives a row's stored texts as the reader sees them, or nothing for a hidden row. */
type VisibilityRule = (
  shape: SecuredTable,
) => Promise<(bsk: number, values: Fields, filterValues: Fields) => Fields | undefined>;

/**
 * Like `read`, but the filters, order and limit apply only to the rows and values that a reader may see. On Postgres,
 * SQL works that out from the `roles`. In memory, `rule` does. The options must have been checked.
 */
export async function readSecuredTable(
  tx: Transaction,
  table: Table,
  options: SecuredReadOptions,
  roles: readonly string[],
  rule: VisibilityRule,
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
    const seen = await visibleInMemory(scope, versions, securedTable(stored, tables), rule);
    const selected = filterRows(stored, seen, filter);
    return selected.map(({ row, domain }) => scope.shape.shown(row, domain, options.withDomain));
  }
  const source = readAsSource(tx.db, stored, tables, versionCondition(stored, versions));
  return selectFrom(tx, scope, await selectForRoles(tx, source, roles), filter, options);
}

async function visibleInMemory(
  scope: ReadScope,
  query: VersionQuery,
  secured: SecuredTable,
  rule: VisibilityRule,
): Promise<KeyedVersion[]> {
  const columns = secured.columns.slice(0, scope.layout.table.columns.length);
  const see = await rule({ ...secured, columns });
  const filterValues = await filterValueReader(scope, secured.filters);
  const versions = await scope.stores.history.select(query);
  return versions
    .sort((left, right) => left.bsk - right.bsk)
    .flatMap((version) => {
      const seen = see(version.bsk, decodeFields(version.row), filterValues(version));
      return seen ? [{ ...version, row: encodeFields(seen) }] : [];
    });
}

/** Returns a function that gives a version's value for each `rowsBy` filter. Parents are read as they are today. */
async function filterValueReader(
  scope: ReadScope,
  filters: readonly TableFilter[],
): Promise<(version: KeyedVersion) => (string | null)[]> {
  const paths = await Promise.all(
    filters.map(async ({ hops, column }) => ({
      steps: await Promise.all(hops.map((hop) => stepOf(scope, hop))),
      position: (hops.at(-1)?.parent ?? scope.layout.table).columns.findIndex(({ id }) => id === column.id),
    })),
  );
  return (version) =>
    paths.map(({ steps, position }) => {
      let end: KeyedVersion | undefined = version;
      for (const step of steps) end &&= step(end, version.domain);
      return (end && decodeFields(end.row)[position]) ?? null;
    });
}

async function stepOf({ storage }: ReadScope, { child, reference, parent }: Hop): Promise<Step> {
  const layout = new RowLayout(parent);
  const versions = await storage.table(parent).history.select({ on: layout.time.now() });
  versions.sort((left, right) => compareText(left.domain, right.domain));
  const byKey = groupBy(versions, ({ row }): string | undefined => layout.keyOf(row.split('\t')));
  const parentKeyOf = parentKeyReader(new RowLayout(child), reference);
  return ({ row }, domain) => {
    const found = byKey.get(parentKeyOf(row.split('\t')));
    return found?.find((version) => version.domain === domain) ?? found?.[0];
  };
}
