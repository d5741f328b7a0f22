import type { TableStores } from '../store/stores.js';

/** Removes the reasons that were given for corrections and fusions of these keys. */
export async function forgetReasons(stores: TableStores, keys: readonly number[]): Promise<void> {
  const [corrections, fused] = await Promise.all([
    stores.control.list({ hasReason: true, touching: keys }),
    stores.fusions.list('ever', keys),
  ]);
  const runs = [...corrections.map(({ run }) => run), ...fused.map(({ openedRun }) => openedRun)];
  if (runs.length > 0) stores.control.update(runs, { reason: undefined });
}
