import type { Table } from '@red/core';
import { millisecondsOfTimestamp, timestampOfMilliseconds } from '@red/core/internal';
import type { RejectRecord } from '../model/records/records.js';
import type { TableStores } from '../store/stores.js';
import { removeRejects } from './stored-rejects.js';

/** The runs whose records are still staged, and are older than the table's `stagingDays`. */
export async function runsToUnstage(
  { stagingDays }: Table,
  stores: TableStores,
  now: string,
): Promise<number[]> {
  const stagedBefore = timestampOfMilliseconds(millisecondsOfTimestamp(now) - stagingDays * 86_400_000);
  return (await stores.control.list({ stagedBefore })).map(({ run }) => run);
}

/** Removes the staged records of `runs` with their ownerless rejects, and all rejects of the `held` runs. */
export async function unstageRuns(
  stores: TableStores,
  runs: readonly number[],
  held: readonly number[],
): Promise<void> {
  stores.staging.remove({ runs });
  stores.control.update(runs, { staged: false });
  if (held.length > 0) stores.rejects.remove({ runs: held });
  removeRejects(stores, await ownerlessRejects(stores, runs));
}

/** Counts what `unstageRuns` would remove. */
export async function countUnstaged(
  stores: TableStores,
  runs: readonly number[],
  held: readonly number[],
): Promise<{ staged: number; rejects: number }> {
  const [staged, ownerless, byRun] = await Promise.all([
    stores.staging.count({ runs }),
    ownerlessRejects(stores, runs),
    held.length > 0 ? stores.rejects.byRun() : undefined,
  ]);
  return {
    staged,
    rejects: held.reduce((sum, run) => sum + (byRun?.get(run)?.count ?? 0), ownerless.length),
  };
}

/** No erasure can find a reject that has no key and names no parent. So it is kept only as long as staged records are. */
async function ownerlessRejects({ rejects }: TableStores, runs: readonly number[]): Promise<RejectRecord[]> {
  return (await rejects.find({ runs, keyless: true })).filter(({ mentions }) => mentions.length === 0);
}
