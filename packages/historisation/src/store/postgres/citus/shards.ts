import { type SqlTransaction, sql } from '@red/core';
import { allowLateAwait, awaitWorkers } from '@red/core/internal';
import type { StoredTable } from '../../../model/table/stored-table.js';
import { relationsOf } from '../../../views/sql/relations.js';

// Citus can distribute versions, stored statements, staging and links. Call one of these two functions for each
// statement on those, as in `forReading(tx, table).query(...)`. Only COPY into them needs neither.

const inTwoPhases = new WeakSet<SqlTransaction>();

/** Makes the next statement wait until the workers have committed all that the coordinator has. */
export function forReading(tx: SqlTransaction, table: StoredTable): SqlTransaction {
  // If the wait fails, so does the statement that is queued behind it.
  if (table.distributed) allowLateAwait(awaitWorkers(tx));
  return tx;
}

/** For UPDATE and DELETE. It waits too, and makes the workers commit or roll back together with the coordinator. */
export function forChanging(tx: SqlTransaction, table: StoredTable): SqlTransaction {
  forReading(tx, table);
  if (!table.distributed || inTwoPhases.has(tx)) return tx;
  inTwoPhases.add(tx);
  // Citus commits a change of a single shard before the coordinator's part, which a crash could then lose.
  // An INSERT ... SELECT, even of no rows, makes it commit in two phases.
  tx.query(sql`
    insert into ${relationsOf(tx.db, table).storedRecords} (run, line, bsk, record)
    select 0, 0, 0, '' from generate_series(1, 0)`);
  return tx;
}
