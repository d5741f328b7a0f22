import { type SqlTransaction, sql } from '@red/core';
import { dayInZone } from '@red/core/internal';
import { refreshKind, storageOf, zoneOfToday } from '@red/historisation/internal';
import { committedSince } from '@red/registry/internal';
import type { Seen } from '../../jobs/lease.js';
import type { Guard } from '../../jobs/mart-guard.js';

export async function currentSnapshot(tx: SqlTransaction): Promise<string> {
  const [row] = await tx.query<{ snapshot: string }>(sql`select pg_current_snapshot() as snapshot`);
  return row?.snapshot as string;
}

/** Whether a guarded mart would show data that was not there when its check began. A mirror's changes never wait. */
export async function hasUnseenData(
  tx: SqlTransaction,
  { tables, today, trusted }: Guard,
  seen: Seen | undefined,
): Promise<boolean> {
  if (!seen) return true;
  const zones = (await storageOf(tx).catalog.definitions())
    .filter(({ name }) => today.includes(name))
    .map(zoneOfToday);
  if (zones.some((zone) => dayInZone(seen.at, zone) !== dayInZone(Date.now(), zone))) return true;
  const isRead = tables ? sql`table_name = any(${tables}::text[])` : sql`kind <> ${refreshKind}`;
  // A snapshot that is ahead of the server's own was taken on another server, before a copy or a restore.
  const found = await tx.query(sql`
    select 1 where pg_snapshot_xmax(${seen.snapshot}::pg_snapshot) > pg_snapshot_xmax(pg_current_snapshot()) or exists (
      select from ${tx.db.name('adm', 'run')}
      where ${committedSince(seen.snapshot)} and ${isRead} and parameters ->> 'mirror' is null
        and coalesce(parameters ->> 'task', '') <> all(${trusted}::text[]))`);
  return found.length > 0;
}
