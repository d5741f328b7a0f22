import { type Database, type Transaction, transact } from '@red/core';
import { parseJson } from '@red/core/internal';
import { openKeyWriters } from '../history/key-writers.js';
import { ever } from '../model/privacy/ownership-periods.js';
import { fieldsOfKey } from '../model/privacy/subject-links.js';
import type { TableState } from '../model/records/privacy-records.js';
import type { RowLayout } from '../model/table/row-layout.js';
import { tableLock } from '../model/table/stored-table.js';
import { ErasureScreen } from '../privacy/erasure/erasure-screen.js';
import { storageOf } from '../store/storage-of.js';
import type { StagingStore } from '../store/stores.js';
import type { DeliveryLoad, LoadOutcome } from './load-delivery.js';
import type { KeptReject } from './staging-writer.js';

export interface Held {
  readonly load: DeliveryLoad;
  readonly outcome: LoadOutcome;
}

/** The held load was rolled back. This stores its rejects and unmatched codes again, for people to look at. */
export async function keepReasons(db: Database, { load, outcome }: Held): Promise<void> {
  if (outcome.rejects.length === 0 || load.plan.replays !== undefined) return;
  const { table } = load.layout;
  await transact(
    db,
    async (tx) => {
      await tx.lock(tableLock(table.name));
      const keys = await openKeyWriters(tx, [table]);
      const { staging, control } = storageOf(tx).table(table);
      const rejects = await screenRejects(tx, load.layout, await control.state(), outcome.rejects);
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
      if (load.resumed) await removeRepeated(staging, rejects);
      staging.reject(rejects.map(({ key, ...reject }) => ({ ...reject, bsk: numbered.get(key) })));
      await outcome.codes.record(tx, load.run);
    },
    { restartable: true },
  );
}

/** A held poll leaves the cursor, so each further one has the same bad records. Only the last keeps them. */
async function removeRepeated(staging: StagingStore, rejects: readonly KeptReject[]): Promise<void> {
  const records = new Set(rejects.map(({ domain, record }) => `${domain} ${record}`));
  for (const run of await staging.openHeldRuns()) {
    const earlier = await staging.rejects(run);
    if (earlier.some(({ domain, record }) => records.has(`${domain} ${record}`))) staging.removeRejects(run);
  }
}

/** The rejects of a held load that an erasure since its rollback has not forbidden. */
async function screenRejects(
  tx: Transaction,
  layout: RowLayout,
  { erasedTables }: TableState,
  rejects: readonly KeptReject[],
): Promise<readonly KeptReject[]> {
  const screen = await ErasureScreen.open(tx, layout, erasedTables);
  if (!screen) return rejects;
  const dated = rejects.map(({ key, mentions }) => ({
    fields: fieldsOfKey(layout, key ?? '\\N'),
    mentions,
    when: ever,
  }));
  const [hits, mentioned] = [await screen.hits(dated), await screen.mentioned(dated)];
  return rejects.filter(
    (_, index) => !screen.scrub(dated[index]?.fields ?? [], hits[index] ?? []) && !mentioned[index]?.size,
  );
}
