import { type Fragment, type SqlTransaction, sql } from '@red/core';
import { allowLateAwait, awaitWorkers } from '@red/core/internal';
import type { StoredTable } from '../../../model/table/stored-table.js';
import { relationsOf } from '../../../views/sql/relations.js';

const inTwoPhases = new WeakSet<SqlTransaction>();

/**
 * Citus commits a change of a single shard before the coordinator's part, which a crash could then lose. After an
 * insert like this, even of nothing, it no longer does.
 */
function commitInTwoPhases(tx: SqlTransaction, table: StoredTable): void {
  if (inTwoPhases.has(tx)) return;
  inTwoPhases.add(tx);
  tx.query(sql`
    insert into ${relationsOf(tx.db, table).staging} (run, line, bsk, record)
    select 0, 0, 0, '' from generate_series(1, 0)`);
}

/** The transaction to use for statements on a table's shards. */
export function onShards(tx: SqlTransaction, table: StoredTable): SqlTransaction {
  if (!table.distributed) return tx;

  function prepared<Statement extends Fragment>(statement: Statement): Statement {
    const text = statement.texts.join('?');
    if (/^\s*set local [^;]*$/.test(text)) return statement;
    // A failure comes out at the statement itself.
    allowLateAwait(awaitWorkers(tx));
    if (/(?:^|[\s(])(?:update|delete from)\s/.test(text)) commitInTwoPhases(tx, table);
    return statement;
  }

  // Each member is named, so that a new way to send a statement cannot be overlooked here.
  const { kind, db, lock, limitLockWaits, onCommit, onRollback, guard, copyIn, settle, keepUp } = tx;
  return {
    ...{ kind, db, lock, limitLockWaits, onCommit, onRollback, guard, copyIn, settle, keepUp },
    query: (statement) => tx.query(prepared(statement)),
    script: (statements) => tx.script(prepared(statements)),
    copyOut: (query, format) => tx.copyOut(prepared(query), format),
    copyOutInParts: (query, take) => tx.copyOutInParts(prepared(query), take),
  };
}
