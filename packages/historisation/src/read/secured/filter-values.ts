import { compareText, decodeFields } from '@red/core/internal';
import { parentKeyReader } from '../../history/link-rows.js';
import { groupBy } from '../../model/batches.js';
import { RowLayout } from '../../model/table/row-layout.js';
import type { Hop, TableFilter } from '../../model/table/secured-table.js';
import type { KeyedVersion } from '../../store/ports/history-store.js';
import type { ReadScope } from '../with-table.js';

type Step = (child: KeyedVersion, domain: string) => KeyedVersion | undefined;

/** Returns a function that gives a version's value for each `rowsBy` filter. Parents are read as they are today. */
export async function filterValueReader(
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
      const end = steps.reduce<KeyedVersion | undefined>(
        (at, step) => at && step(at, version.domain),
        version,
      );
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
