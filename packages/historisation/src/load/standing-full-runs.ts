import type { ControlRecord } from '../storage/records.js';
import type { TableStores } from '../storage/stores.js';
import type { BusinessTime } from '../timeline/business-time.js';
import type { FullRun, StatingRun } from '../timeline/key-history.js';

export function statingRun({ run, stamp, date, mode }: ControlRecord, time: BusinessTime): StatingRun {
  return { id: run, stamp, date, scope: mode === 'full' ? time.scope(date) : undefined };
}

/** From records in order of commit, the full runs in order of date and then commit. */
export function fullRunsOf(records: readonly ControlRecord[], time: BusinessTime): FullRun[] {
  return records
    .filter(({ mode }) => mode === 'full')
    .map((record) => statingRun(record, time) as FullRun)
    .sort((left, right) => (left.date < right.date ? -1 : Number(left.date > right.date)));
}

export async function standingFullRuns(
  stores: TableStores,
  time: BusinessTime,
  domain: string,
  since: string,
): Promise<FullRun[]> {
  return fullRunsOf(await stores.control.list({ domain, fullSince: since }), time);
}
