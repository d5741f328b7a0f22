import { type Fragment, type SqlDatabase, sql } from '@red/core';
import { isoInstant } from '@red/core/internal';
import { runTables } from './runs-format.js';

/**
 * The condition for runs that were committed after a snapshot. Ids and times are not in commit order, so it asks
 * whether the run's transaction is visible now, and was not then.
 */
export function committedSince(snapshot: string): Fragment {
  return sql`done_in >= pg_snapshot_xmin(${snapshot}::pg_snapshot) and done_in < pg_snapshot_xmax(pg_current_snapshot())
    and not pg_visible_in_snapshot(done_in, ${snapshot}::pg_snapshot)`;
}

/** Gives a function that returns the runs committed since its last call. */
export async function commitsSince(db: SqlDatabase): Promise<() => Promise<number[]>> {
  // The time limit keeps out the runs of a restored dump, which have the transaction ids of another server.
  const [start] = await db.query<{ snapshot: string; earliest: string }>(sql`
    select pg_current_snapshot() as snapshot, ${isoInstant(sql`now() - interval '10 minutes'`)} as earliest`);
  let seen = start?.snapshot as string;
  return async () => {
    const [row] = await db.query<{ snapshot: string; ids: string | null }>(sql`
      select pg_current_snapshot() as snapshot, json_agg(id order by ended_at, id) as ids
      from ${runTables(db).run}
      where ${committedSince(seen)} and ended_at > ${start?.earliest as string}::timestamptz`);
    seen = row?.snapshot as string;
    return JSON.parse(row?.ids ?? '[]');
  };
}
