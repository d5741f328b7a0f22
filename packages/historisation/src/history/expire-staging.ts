import type { Table } from '@red/core';
import { millisecondsOfTimestamp, timestampOfMilliseconds } from '@red/core/internal';
import type { TableStores } from '../store/stores.js';

/** The runs whose records are still staged, and older at this stamp than the table keeps them. */
export async function runsToUnstage(
  { stagingDays }: Table,
  stores: TableStores,
  now: string,
): Promise<number[]> {
  const stagedBefore = timestampOfMilliseconds(millisecondsOfTimestamp(now) - stagingDays * 86_400_000);
  return (await stores.control.list({ stagedBefore })).map(({ run }) => run);
}

/** The held runs that have rejects in ERR. They have no row in CTL. */
export async function heldRuns({ staging, control }: TableStores): Promise<number[]> {
  const runs = [...(await staging.rejectCounts()).keys()];
  const committed = new Set((await control.list({ runs })).map(({ run }) => run));
  return runs.filter((run) => !committed.has(run));
}

/** No erasure could find a reject that belongs to nobody, so it goes with staging, as do those of held runs. */
export async function unstageRuns(
  { staging, control, disposal }: TableStores,
  runs: readonly number[],
  held: readonly number[],
): Promise<void> {
  staging.unstage(runs);
  control.mark(runs, { staged: false });
  disposal.removeRejects(await disposal.strayRejects(runs, held));
}
