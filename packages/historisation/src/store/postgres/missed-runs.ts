import type { SqlDatabase, Table } from '@red/core';
import { sql } from '@red/core';
import { sqlStateOf } from '@red/core/internal';
import { relationsOf } from '../../views/sql/relations.js';

const undefinedTable = '42P01';

/** All connections of the pool may be in transactions that wait for this same answer. */
const maxWaitMilliseconds = 1000;

/** Asks on another connection whether a run on the table, up to a stamp, has committed after a snapshot. True in doubt. */
export async function mayMissRuns(
  db: SqlDatabase,
  table: Table,
  snapshot: string,
  stamp: string,
): Promise<boolean> {
  const { control } = relationsOf(db, table);
  const missed = sql`
    select from ${db.name('adm', 'run')} r join ${control} c on c.run = r.id
    where done_in >= pg_snapshot_xmin(${snapshot}::pg_snapshot) and done_in < pg_snapshot_xmax(pg_current_snapshot())
      and not pg_visible_in_snapshot(done_in, ${snapshot}::pg_snapshot) and tdate <= ${stamp}
    limit 1`;
  const signal = AbortSignal.timeout(maxWaitMilliseconds);
  try {
    return (await db.query({ ...missed, withSettings: true }, { signal })).length > 0;
  } catch (error) {
    // A table that the other connection does not see was made in the transaction that has the snapshot.
    if (sqlStateOf(error) === undefinedTable) return false;
    if (signal.aborted) return true;
    throw error;
  }
}
