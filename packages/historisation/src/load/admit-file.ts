import type { Transaction } from '@red/core';
import {
  alreadyLoaded,
  type RunFile,
  type RunHandle,
  reverseRunWithin,
  standingRun,
  standingRunOfContent,
} from '@red/registry';
import { type Delivery, readAgain } from '../delivery/delivery.js';
import type { LoadPlan } from './load-plan.js';

export function fileOf({ source, table, domain }: LoadPlan): RunFile | undefined {
  return source.fileName
    ? { name: source.fileName, target: JSON.stringify([table.name, domain]) }
    : undefined;
}

/**
 * Lets a file in once. It refuses one that is loaded, reverses its earlier run, or returns that run if this one is
 * to be skipped. Hold the table's lock.
 */
export async function admitFile(
  tx: Transaction,
  plan: LoadPlan,
  run: RunHandle,
  delivery: Delivery,
): Promise<'new' | 'replacing' | { id: number; checksum: string }> {
  const file = fileOf(plan);
  if (!file) return 'new';
  let reading: Promise<string> | undefined;
  const checksum = (): Promise<string> => {
    reading ??= readAgain(delivery);
    return reading;
  };

  let earlier = await standingRun(tx, run.group);
  // A retry after midnight gets a new date, under which it would overwrite newer values.
  if (!earlier && plan.mode === 'delta' && !plan.dateWasGiven) {
    const same = await standingRunOfContent(tx, file, checksum);
    earlier = same && { id: same.id, checksum: await checksum() };
  }
  if (!earlier) return 'new';

  if (plan.ifLoaded === 'reverse') {
    const reason = `Replaced by run ${run.id}`;
    await reverseRunWithin(tx, earlier.id, { cascade: plan.cascade, user: plan.labels.user, reason });
    return 'replacing';
  }
  const content = await checksum();
  if (plan.ifLoaded === 'skip' && earlier.checksum === content) return { id: earlier.id, checksum: content };
  throw alreadyLoaded(file.name, earlier, content);
}
