import type { Table } from '@red/core';
import { millisecondsOfTimestamp, timestampOfMilliseconds } from '@red/core/internal';
import type { TableStores } from '../store/stores.js';

/** The runs whose records are still staged, and are older than the table's `stagingDays`. */
export async function runsToUnstage(
  { stagingDays }: Table,
  stores: TableStores,
  now: string,
): Promise<number[]> {
  const stagedBefore = timestampOfMilliseconds(millisecondsOfTimestamp(now) - stagingDays * 86_400_000);
  return (await stores.control.list({ stagedBefore })).map(({ run }) => run);
}

/**
 * Removes the staged records of `runs`, and all rejects of the `held` runs. No erasure can find an ownerless reject, so
 * that goes with its staged record.
 */
export async function unstageRuns(
  { staging, control, rejects }: TableStores,
  runs: readonly number[],
  held: readonly number[],
): Promise<void> {
  staging.remove({ runs });
  control.update(runs, { staged: false });
  if (held.length > 0) rejects.remove({ runs: held });
  for (const [run, { count }] of await rejects.byRun({ runs, ownerless: true })) {
    rejects.remove({ runs: [run], ownerless: true });
    control.update([run], { moreRejectsRemoved: count });
  }
}

/** Counts what `unstageRuns` would remove. */
export async function countUnstaged(
  { staging, rejects }: TableStores,
  runs: readonly number[],
  held: readonly number[],
): Promise<{ staged: number; rejects: number }> {
  const [staged, ownerless, ofHeld] = await Promise.all([
    staging.count({ runs }),
    rejects.byRun({ runs, ownerless: true }),
    rejects.byRun({ runs: held }),
  ]);
  const removed = [...ownerless.values(), ...ofHeld.values()];
  return { staged, rejects: removed.reduce((sum, { count }) => sum + count, 0) };
}
