import { type Database, transact } from '@red/core';
import { parseJson } from '@red/core/internal';
import { parentRejected } from '../../delivery/child-records.js';
import type { NewReject } from '../../delivery/parsed-record.js';
import { openKeyWriters } from '../../history/key-writers.js';
import { openHeldRuns } from '../../history/stored-rejects.js';
import type { RowLayout } from '../../model/table/row-layout.js';
import { tableLock } from '../../model/table/stored-table.js';
import { screenRejects } from '../../privacy/loads/load-privacy.js';
import { storageOf } from '../../store/storage-of.js';
import type { TableStores } from '../../store/stores.js';
import type { OpenLoad } from '../receive/open-load.js';
import type { LoadOutcome } from './end-run.js';

export interface HeldLoad {
  readonly load: OpenLoad;
  readonly layout: RowLayout;
  readonly outcome: LoadOutcome;
}

/** The held load was rolled back. This stores its rejects and unmatched codes again, for people to look at. */
export async function keepHeldRejects(db: Database, { load, layout, outcome }: HeldLoad): Promise<void> {
  if (outcome.rejects.length === 0 || load.plan.replays !== undefined) return;
  const { table } = layout;
  await transact(
    db,
    async (tx) => {
      await tx.lock(tableLock(table.name));
      const keys = await openKeyWriters(tx, [table]);
      const stores = storageOf(tx).table(table);
      // The reject of an item's parent is rolled back, and without it nothing would say whose the item is.
      const own = outcome.rejects.filter(({ code }) => code !== parentRejected.code);
      const rejects = await screenRejects(tx, layout, await stores.control.state(), own);
      const kept = new Set(rejects);
      for (const reject of outcome.rejects)
        if (!kept.has(reject)) outcome.codes.discard(Object.values(parseJson(reject.fields) as object));
      const keyed = rejects.filter(({ key }) => key !== undefined);
      const bsks = await keys.resolve(
        table.name,
        keyed.map(({ key }) => key as string),
      );
      await keys.finish();
      const numbered = new Map(keyed.map(({ key }, index) => [key, bsks[index]]));
      if (load.cursorReading) await removeRepeated(stores, rejects);
      stores.rejects.add(rejects.map(({ key, ...reject }) => ({ ...reject, bsk: numbered.get(key) })));
      await outcome.codes.record(tx, load.run);
    },
    { restartable: true },
  );
}

/** A held poll does not move the cursor, so each later poll has the same bad records. Only the last poll keeps them. */
async function removeRepeated(stores: TableStores, rejects: readonly NewReject[]): Promise<void> {
  const records = new Set(rejects.map(({ domain, record }) => `${domain} ${record}`));
  for (const run of await openHeldRuns(stores)) {
    const earlier = await stores.rejects.find({ runs: [run] });
    if (earlier.some(({ domain, record }) => records.has(`${domain} ${record}`)))
      stores.rejects.remove({ runs: [run] });
  }
}
