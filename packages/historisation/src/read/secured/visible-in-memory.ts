import { encodeFields } from '@red/core';
import { compareText, decodeFields } from '@red/core/internal';
import { withAttributes } from '../../model/access/entitlement.js';
import type { CheckedReader } from '../../model/access/reader.js';
import { visibleRow } from '../../model/access/visible-row.js';
import { groupBy } from '../../model/batches.js';
import type { VersionQuery } from '../../model/records/version-query.js';
import { parentKeyReader, RowLayout } from '../../model/table/row-layout.js';
import { type Hop, securedTable, type TableFilter } from '../../model/table/secured-table.js';
import type { KeyedVersion } from '../../store/ports/history-store.js';
import { securityStoreOf } from '../../store/security/security-store-of.js';
import type { ReadScope } from '../with-table.js';
import { heldEntitlements } from './held-entitlements.js';

type Step = (child: KeyedVersion, domain: string) => KeyedVersion | undefined;

/** The versions that a reader sees, with the values that they see, in order of `bsk`. */
export async function visibleInMemory(
  scope: ReadScope,
  query: VersionQuery,
  { roles, attributes }: CheckedReader,
): Promise<KeyedVersion[]> {
  const { tx, storage, stores, layout } = scope;
  const secured = securedTable(layout.table, await storage.catalog.definitions());
  const shape = { ...secured, columns: secured.columns.slice(0, layout.table.columns.length) };
  const granted = await heldEntitlements(tx, roles, shape.relation);
  const held = granted.map((entitlement) => withAttributes(shape, entitlement, attributes));
  const restricted = new Set(await storage.restriction.hidden(layout.table.name));
  const secret = await securityStoreOf(tx).secret();
  const filterValues = await filterValueReader(scope, shape.filters);
  const versions = await stores.history.select(query);
  return versions
    .sort((left, right) => left.bsk - right.bsk)
    .flatMap((version) => {
      const row = {
        values: decodeFields(version.row),
        filterValues: filterValues(version),
        restricted: restricted.has(version.bsk),
      };
      const seen = visibleRow(shape, held, row, secret);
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
