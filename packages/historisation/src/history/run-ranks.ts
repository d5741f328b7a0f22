import type { ControlRecord } from '../model/records/records.js';
import type { StoredTable } from '../model/table/stored-table.js';
import type { BusinessTime } from '../model/timeline/business-time.js';
import { type FullRun, rankOf, type StatingRun } from '../model/timeline/key-history.js';
import { compareRank } from '../model/timeline/timeline.js';
import type { TableStores } from '../store/stores.js';

export function statingRun(record: ControlRecord, time: BusinessTime): StatingRun {
  const { run, stamp, date, arrival, mode } = record;
  return { id: run, stamp, date, arrival, scope: mode === 'full' ? time.scope(date) : undefined };
}

/** The full runs among these records, in rising order of rank. */
export function fullRunsOf(records: readonly ControlRecord[], time: BusinessTime): FullRun[] {
  return records
    .filter(({ mode }) => mode === 'full')
    .map((record) => statingRun(record, time) as FullRun)
    .sort((left, right) => compareRank(rankOf(left), rankOf(right)));
}

/** The full runs that are dated `since` or later and have not been reversed, in rising order of rank. */
export async function activeFullRuns(
  stores: TableStores,
  time: BusinessTime,
  domain: string,
  since: string,
): Promise<FullRun[]> {
  return fullRunsOf(await stores.control.list({ domain, fullSince: since }), time);
}

/** By run, the `arrival` of those runs that have one. */
export async function readArrivals({ control }: TableStores, domain: string): Promise<Map<number, string>> {
  const records = await control.list({ domain, hasArrival: true });
  return new Map(records.map(({ run, arrival }) => [run, arrival as string]));
}

/**
 * Selects the runs that a full delivery for this date ranks below, and whose keys it can change although they have no
 * row on that date. Among them are the deltas of an earlier definition: a row that they create takes its other columns
 * from older partial statements, which the delivery's absence hides.
 */
export function runsAbove(
  { events, validity, version }: StoredTable,
  date: string,
): { correctedAfter: string; deltasAfter: string | undefined } {
  return { correctedAfter: date, deltasAfter: version > 1 && !events && !validity ? date : undefined };
}
