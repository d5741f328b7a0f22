import type { Table } from '@red/core';
import { millisecondsOfTimestamp, timestampOfMilliseconds } from '@red/core/internal';
import type { ControlRecord } from '../model/records/records.js';
import type { TableStores } from '../store/stores.js';

/** The runs whose records are still staged, and are older than the table's `stagingDays`. */
export function expiredRuns(
  { stagingDays }: Table,
  stores: TableStores,
  now: string,
): Promise<ControlRecord[]> {
  const stagedBefore = timestampOfMilliseconds(millisecondsOfTimestamp(now) - stagingDays * 86_400_000);
  return stores.control.list({ stagedBefore });
}

export async function runsToUnstage(table: Table, stores: TableStores, now: string): Promise<number[]> {
  return (await expiredRuns(table, stores, now)).map(({ run }) => run);
}

/** No staged record of these runs has a higher line. Unset unless all of them are change logs. */
export function lastLineOf(records: readonly ControlRecord[]): number | undefined {
  const last = records.reduce((most, { reading }) => Math.max(most, reading?.lastStagedLine ?? Infinity), 0);
  return Number.isFinite(last) ? last : undefined;
}

/**
 * Removes the staged records of `runs`, and all rejects of the `held` runs. No erasure can find an ownerless reject, so
 * that goes with its staged record.
 */
export async function unstageRuns(
  { staging, control, rejects }: TableStores,
  runs: readonly number[],
  held: readonly number[],
  lastLine?: number,
): Promise<void> {
  staging.remove({ runs, lastLine });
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
