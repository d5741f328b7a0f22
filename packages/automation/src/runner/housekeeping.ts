import { sql } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import { applyRetention } from '@red/gdpr';
import { withStore } from '../storage/store-of.js';
import type { Runner } from './runner.js';

export async function keepHouse({ db, warehouse }: Runner, signal: AbortSignal): Promise<void> {
  await applyRetention(db, { signal });
  await withStore(db, async (store) =>
    store.expireLog((await store.now()) - warehouse.jobLogDays * 86_400_000),
  );
  throwIfCancelled(signal);
  // A server has autovacuum. The embedded engine has no background process.
  if (db.kind === 'postgres' && db.engine === 'embedded') await db.query(sql`vacuum (analyze)`);
}
