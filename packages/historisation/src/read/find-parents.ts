import type { Reference } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { groupBy, inBatches } from '../model/batches.js';
import { Entities } from '../model/records/entities.js';
import type { VersionQuery } from '../model/records/version-query.js';
import { parentKeyReader } from '../model/table/row-layout.js';
import { keyDomainOf } from '../model/table/stored-table.js';
import type { KeyedVersion } from '../store/ports/history-store.js';
import type { TableStores } from '../store/stores.js';
import type { ReadScope } from './with-table.js';

/**
 * For each row of a child table, the versions of the parent that it refers to, or nothing if the reference is NULL. The
 * versions of fused keys follow those of the surviving key. `parent` is unset if that table was never loaded.
 */
export async function findParents(
  { tx, layout }: Pick<ReadScope, 'tx' | 'layout'>,
  reference: Reference,
  rows: readonly string[],
  parent: TableStores | undefined,
  query: Pick<VersionQuery, 'domain' | 'on' | 'knownAt'>,
): Promise<(KeyedVersion[] | undefined)[]> {
  const parentKeyOf = parentKeyReader(layout, reference);
  const keys = rows.map((row) => parentKeyOf(row.split('\t')));
  const found = new Map<string, KeyedVersion[]>();
  if (parent) {
    const entities = new Entities(await parent.fusions.list(query.knownAt));
    for (const batch of inBatches([...new Set(keys)].filter((key) => key !== undefined))) {
      const bsks = await lookupEncodedKeys(tx, keyDomainOf(reference.table), batch);
      const members = bsks.map((bsk) => (bsk === undefined ? [] : entities.membersOf(bsk)));
      const versions = groupBy(
        await parent.history.select({ ...query, keys: members.flat() }),
        ({ bsk }) => bsk,
      );
      for (const [index, key] of batch.entries())
        found.set(key, members[index]?.flatMap((bsk) => versions.get(bsk) ?? []) ?? []);
    }
  }
  return keys.map((key) => (key === undefined ? undefined : (found.get(key) ?? [])));
}
