import { groupBy } from '../model/batches.js';
import type { RecordPlace } from '../model/records/privacy-records.js';
import type { RejectRecord } from '../model/records/records.js';
import type { RejectFilter, RejectQuery } from '../store/ports/reject-store.js';
import type { TableStores } from '../store/stores.js';

/** The rejects of one run, or of all. A reject whose replay was reversed counts as not replayed. */
export async function storedRejects(
  { stores }: { readonly stores: TableStores },
  run: number | undefined,
  page?: Pick<RejectQuery, 'after' | 'limit'>,
): Promise<RejectRecord[]> {
  const stored = await stores.rejects.find({ runs: run === undefined ? undefined : [run], ...page });
  const runs = [...new Set(stored.flatMap(({ replayedBy }) => replayedBy ?? []))];
  const replays = await stores.control.list({ runs, notReversed: true });
  const inForce = new Set(replays.map((replay) => replay.run));
  return stored.map((reject) =>
    inForce.has(reject.replayedBy ?? -1) ? reject : { ...reject, replayedBy: undefined },
  );
}

/** The held runs that have rejects. With a filter, only those rejects count. */
export async function heldRuns({ rejects }: TableStores, filter?: RejectFilter): Promise<number[]> {
  return [...(await rejects.byRun(filter))].flatMap(([run, { committed }]) => (committed ? [] : run));
}

/** The held runs that have rejects which no later run has closed. */
export const openHeldRuns = (stores: TableStores): Promise<number[]> => heldRuns(stores, { open: true });

/** Removes stored rejects with their staged text. CTL counts them, so that `verify` still finds its figures right. */
export function removeRejects(
  { staging, rejects, control }: TableStores,
  places: readonly RecordPlace[],
): void {
  if (places.length === 0) return;
  staging.remove({ places, shown: false });
  rejects.remove({ places });
  for (const [run, ofRun] of groupBy(places, ({ run }) => run))
    control.update([run], { moreRejectsRemoved: ofRun.length });
}

/** Stores changed copies in place of rejects, and removes their staged text. */
export function replaceRejects({ staging, rejects }: TableStores, changed: readonly RejectRecord[]): void {
  if (changed.length === 0) return;
  staging.remove({ places: changed, shown: false });
  rejects.remove({ places: changed });
  rejects.add(changed);
}
