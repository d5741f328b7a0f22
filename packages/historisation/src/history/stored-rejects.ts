import type { RejectRecord } from '../model/records/records.js';
import type { RejectPage, TableStores } from '../store/stores.js';

/** A reject whose replay was reversed is open again. */
export async function storedRejects(
  { stores }: { readonly stores: TableStores },
  run: number | undefined,
  page?: RejectPage,
): Promise<RejectRecord[]> {
  const stored = await stores.staging.rejects(run, page);
  const replays = await stores.control.list({
    runs: [...new Set(stored.flatMap(({ replayedBy }) => replayedBy ?? []))],
  });
  const standing = new Set(replays.filter(({ reversedBy }) => !reversedBy).map((replay) => replay.run));
  return stored.map((reject) =>
    standing.has(reject.replayedBy ?? -1) ? reject : { ...reject, replayedBy: undefined },
  );
}
