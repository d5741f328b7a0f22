import { defaultDomain } from '@red/core/internal';
import { inBatches } from '../model/batches.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { neverKnown } from '../model/timeline/business-time.js';
import type { Rewrite } from '../model/timeline/changed-openings.js';
import { type KeyHistory, withArrivals } from '../model/timeline/key-history.js';
import type { TableStores } from '../store/stores.js';
import { replaceHistories } from './replace-histories.js';
import { readArrivals } from './run-ranks.js';

/** A whole history can be long, so fewer keys go together than in a load. */
const historiesPerBatch = 1000;

/** The domains that may have history. The default one has what was loaded before the table declared any. */
export function storedDomains({ table }: RowLayout): string[] {
  return [...new Set([defaultDomain, ...table.domains.map(({ name }) => name)])];
}

/** All that is stored for each of these keys, on both time axes. */
export async function readHistories(
  { time }: RowLayout,
  stores: TableStores,
  domain: string,
  keys: readonly number[],
): Promise<Map<number, KeyHistory>> {
  const versions = await stores.history.versions(domain, keys, time.beginning, neverKnown);
  const stated = await stores.history.storedStatements(domain, keys, time.beginning, neverKnown);
  const stored = stated.size > 0 ? withArrivals(stated, await readArrivals(stores, domain)) : stated;
  return new Map(
    keys.map((bsk) => [bsk, { versions: versions.get(bsk) ?? [], storedStatements: stored.get(bsk) ?? [] }]),
  );
}

/** Overwrites the past of these keys. `rewrite` gets a batch of histories, and gives the new ones in the same order. */
export function rewriteHistories(
  layout: RowLayout,
  stores: TableStores,
  domain: string,
  keys: readonly number[],
  rewrite: (histories: ReadonlyMap<number, KeyHistory>) => KeyHistory[] | Promise<KeyHistory[]>,
): Promise<void> {
  async function* batches(): AsyncGenerator<Rewrite[]> {
    for (const batch of inBatches(keys, historiesPerBatch)) {
      const stored = await readHistories(layout, stores, domain, batch);
      const next = await rewrite(stored);
      yield [...stored].map(([bsk, before], index) => ({ bsk, before, after: next[index] as KeyHistory }));
    }
  }
  return replaceHistories(stores, domain, batches());
}
