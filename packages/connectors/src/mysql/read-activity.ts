import { setTimeout } from 'node:timers/promises';
import type { SourceActivity } from '../remote/source-activity.js';

type Query = (statement: string) => Promise<readonly (readonly unknown[])[]>;

// InnoDB renews its list of transactions only when nobody has read it for a tenth of a second.
const listCacheMilliseconds = 110;

/** Call it before taking the snapshot. In the other order, a transaction that commits in between would show in neither. */
export async function readActivity(query: Query): Promise<SourceActivity> {
  // Each statement has a limit, which replaces the server's own sql_select_limit.
  const [clock = []] = await query(
    'select unix_timestamp(), timestampdiff(second, utc_timestamp(), now()) limit 1',
  );
  const [now, offset] = clock.map(Number) as [number, number];
  // The list has its times in the system's zone.
  await query(`set time_zone = 'SYSTEM'`);
  await setTimeout(listCacheMilliseconds);
  const open = await query(
    'select trx_id, unix_timestamp(trx_started), trx_rows_modified from information_schema.innodb_trx limit 100000',
  ).catch((error: unknown) => {
    // The list needs the PROCESS privilege, and some services do not have it.
    if ((error as { fatal?: boolean }).fatal || !('errno' in (error as object))) throw error;
    return [];
  });
  return {
    now,
    offset,
    oldestOpen: open.length > 0 ? Math.min(...open.map(([, started]) => Number(started))) : undefined,
    writers: open.filter(([, , modified]) => Number(modified) > 0).map(([id]) => String(id)),
    knowsAllStarts: true,
  };
}
