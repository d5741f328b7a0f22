import type { TableStores } from '../store/stores.js';

/** Removes the reasons that were given for corrections and fusions of these keys. */
export async function forgetReasons(
  { control, fusions }: TableStores,
  keys: readonly number[],
): Promise<void> {
  const [corrections, fused] = await Promise.all([
    control.list({ hasReason: true, touching: keys }),
    fusions.list('ever', keys),
  ]);
  const runs = [...corrections.map(({ run }) => run), ...fused.map(({ openedRun }) => openedRun)];
  if (runs.length > 0) control.update(runs, { reason: undefined });
}
