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
import { awaitSampling, dropStatistics, isDistributed } from '../purge-statistics.js';
import { relationsWithColumns } from '../table-statements.js';

/** Call it before any other statement on a distributed table's objects. Says whether there are workers to use. */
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
 * Spreads by `bsk` whichever of a table's versions, evidence, staging and links are still on the coordinator, so that
 * all rows of a key lie on one worker. Their views must be set aside.
 */
export async function distributeTable(tx: SqlTransaction, table: StoredTable): Promise<void> {
  const { versions, staging } = relationsOf(tx.db, table);
  const parts = [...relationsWithColumns(tx.db, table), staging];

  const moved: Fragment[] = [];
  for (const relation of parts) {
    const name = withLiterals(relation);
    if (await isDistributed(tx, relation)) continue;
    // Citus keeps the emptied table on the coordinator, with statistics that no later erasure could renew.
    awaitSampling(tx, relation);
    await dropStatistics(
      tx,
      relation,
      table.columns.map(({ name }) => name),
    );
    const partner = name === withLiterals(versions) ? 'none' : withLiterals(versions);
    tx.script(
      asSeparateStatements([
        sql`perform create_distributed_table(${name}, 'bsk', colocate_with => ${partner})`,
        sql`perform truncate_local_data_after_distributing_table(${name})`,
      ]),
    );
    moved.push(relation);
  }
  if (moved.length > 0) await revokeWorkersDefaults(tx, 'table', moved);
}
