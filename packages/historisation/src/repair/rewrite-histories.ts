import { defaultDomain } from '@red/core';
import { inBatches } from '../batches.js';
import type { RowLayout } from '../definition/row-layout.js';
import type { TableStores } from '../storage/stores.js';
import { neverKnown } from '../timeline/business-time.js';
import { type KeyHistory, withArrivals } from '../timeline/key-history.js';

/** A whole history can be long, so fewer keys go together than in a load. */
export const historiesPerBatch = 1000;

/** The default domain has what was loaded before the table declared any. */
export function storedDomains({ table }: RowLayout): string[] {
  return [...new Set([defaultDomain, ...table.domains.map(({ name }) => name)])];
}

/** All that is stored for each of these keys, on both time axes. */
export async function readHistories(
  { time }: RowLayout,
  { history, control }: TableStores,
  domain: string,
  keys: readonly number[],
): Promise<Map<number, KeyHistory>> {
  const versions = await history.versions(domain, keys, time.beginning, neverKnown);
  const stated = await history.evidence(domain, keys, time.beginning, neverKnown);
  const evidence = stated.size > 0 ? withArrivals(stated, await control.arrivals(domain)) : stated;
  return new Map(
    keys.map((bsk) => [bsk, { versions: versions.get(bsk) ?? [], evidence: evidence.get(bsk) ?? [] }]),
  );
}

/** Overwrites the past of these keys. Only calls that destroy data on purpose come here. */
export async function rewriteHistories(
  layout: RowLayout,
  stores: TableStores,
  domain: string,
  keys: readonly number[],
  rewrite: (history: KeyHistory) => KeyHistory,
): Promise<void> {
  for (const batch of inBatches(keys, historiesPerBatch)) {
    const stored = [...(await readHistories(layout, stores, domain, batch))];
    stores.history.replace(domain, new Map(stored.map(([bsk, history]) => [bsk, rewrite(history)])));
  }
}
