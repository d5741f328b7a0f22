import { type SqlTransaction, sql } from '@red/core';
import { allowLateAwait, awaitWorkers } from '@red/core/internal';
import type { StoredTable } from '../../../model/table/stored-table.js';
import { relationsOf } from '../../../views/sql/relations.js';

/**
 * The way to the tables that Citus can distribute: versions, stored statements, staging and links. Call one of the two
 * methods for each statement on those, as in `shards.forReading().query(...)`. Only COPY into them needs neither.
 */
export interface Shards {
  /** Makes the next statement wait until the workers have committed all that the coordinator has. */
  forReading(): SqlTransaction;
  /** For UPDATE and DELETE. It waits too, and makes the workers commit or roll back together with the coordinator. */
  forChanging(): SqlTransaction;
}

const inTwoPhases = new WeakSet<SqlTransaction>();

export function shardsOf(tx: SqlTransaction, table: StoredTable): Shards {
  if (!table.distributed) return { forReading: () => tx, forChanging: () => tx };

  function forReading(): SqlTransaction {
    // If the wait fails, so does the statement that is queued behind it.
    allowLateAwait(awaitWorkers(tx));
    return tx;
  }

  function forChanging(): SqlTransaction {
    forReading();
    if (inTwoPhases.has(tx)) return tx;
    inTwoPhases.add(tx);
    // Citus commits a change of a single shard before the coordinator's part, which a crash could then lose.
    // An INSERT ... SELECT, even of no rows, makes it commit in two phases.
    tx.query(sql`
      insert into ${relationsOf(tx.db, table).staging} (run, line, bsk, record)
      select 0, 0, 0, '' from generate_series(1, 0)`);
    return tx;
  }

  return { forReading, forChanging };
}
