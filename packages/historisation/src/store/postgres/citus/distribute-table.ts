import { type Fragment, RedError, type SqlTransaction, sql } from '@red/core';
import {
  advise,
  asSeparateStatements,
  hasCitus,
  oneConnectionPerWorker,
  remedy,
  revokeWorkersDefaults,
  withLiterals,
} from '@red/core/internal';
import type { StoredTable } from '../../../model/table/stored-table.js';
import { relationsOf } from '../../../views/sql/relations.js';
import { dropStatistics } from '../statistics/drop-statistics.js';
import { awaitSampling } from '../statistics/statistics-sql.js';
import { isDistributed } from './shard-statistics.js';

/** Call it before any other statement on a distributed table's objects. Says whether the table is to be distributed. */
export async function prepareDistribution(tx: SqlTransaction, table: StoredTable): Promise<boolean> {
  if (!table.distributed || tx.db.engine === 'embedded') return false;
  if (!(await hasCitus(tx))) {
    throw new RedError(
      'EXTENSION_MISSING',
      advise`Table "${table.name}" is distributed, which needs Citus, and this database lacks it. Nothing was changed. Connect to the coordinator of a Citus cluster, or leave out ${remedy.setting('distributed', true)}.`,
    );
  }
  await tx.script(oneConnectionPerWorker);
  return true;
}

/**
 * Distributes by `bsk` those of a table's `relations` that are still on the coordinator, so that all rows of a key are on
 * one worker. The versions must come first, and the views on them must have been set aside.
 */
export async function distributeTable(
  tx: SqlTransaction,
  table: StoredTable,
  relations: readonly Fragment[],
): Promise<void> {
  const versions = withLiterals(relationsOf(tx.db, table).versions);
  const columns = table.columns.map(({ name }) => name);
  const moved: Fragment[] = [];
  for (const relation of relations) {
    const name = withLiterals(relation);
    if (await isDistributed(tx, relation)) continue;
    // Citus keeps the emptied table on the coordinator, with statistics that no later erasure could renew.
    awaitSampling(tx, relation);
    await dropStatistics(tx, relation, columns);
    const partner = name === versions ? 'none' : versions;
    const distribute = sql`perform create_distributed_table(${name}, 'bsk', colocate_with => ${partner})`;
    const truncate = sql`perform truncate_local_data_after_distributing_table(${name})`;
    tx.script(asSeparateStatements([distribute, truncate]));
    moved.push(relation);
  }
  if (moved.length > 0) await revokeWorkersDefaults(tx, 'table', moved);
}
