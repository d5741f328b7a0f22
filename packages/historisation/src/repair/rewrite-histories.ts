import { inBatches } from '../batches.js';
import type { RowLayout } from '../definition/row-layout.js';
import type { TableStores } from '../storage/stores.js';
import { neverKnown } from '../timeline/business-time.js';
import type { KeyHistory } from '../timeline/key-history.js';

/** Overwrites the past of these keys. Only calls that destroy data on purpose come here. */
export async function rewriteHistories(
  { time }: RowLayout,
  { history }: TableStores,
  domain: string,
  keys: readonly number[],
  rewrite: (history: KeyHistory, bsk: number) => KeyHistory,
): Promise<void> {
  for (const batch of inBatches(keys, 1000)) {
    const versions = await history.versions(domain, batch, time.beginning, neverKnown);
    const evidence = await history.evidence(domain, batch, time.beginning, neverKnown);
    const stored = (bsk: number): KeyHistory => ({
      versions: versions.get(bsk) ?? [],
      evidence: evidence.get(bsk) ?? [],
    });
    history.replace(domain, new Map(batch.map((bsk) => [bsk, rewrite(stored(bsk), bsk)])));
  }
}
