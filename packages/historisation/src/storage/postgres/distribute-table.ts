import {
  codecs,
  type Fragment,
  hasCitus,
  identifier,
  oneByOne,
  oneConnectionPerWorker,
  RedError,
  raw,
  revokeWorkersDefaults,
  type SqlTransaction,
  sql,
  withLiterals,
} from '@red/core';
import type { StoredColumn, StoredTable } from '../../definition/stored-table.js';
import { referringColumns, relationsOf } from './relations.js';

type Columns = readonly Pick<StoredColumn, 'name' | 'type'>[];

/** Call it before any other statement on a distributed table's objects. Says whether there are workers to use. */
export async function prepareDistribution(tx: SqlTransaction, table: StoredTable): Promise<boolean> {
  if (!table.distributed || tx.db.engine === 'embedded') return false;
  if (!(await hasCitus(tx))) {
    throw new RedError(
      'EXTENSION_MISSING',
      `Table "${table.name}" is distributed, which needs Citus, and this database lacks it. Nothing was changed. ` +
        'Connect to the coordinator of a Citus cluster, or leave out distributed: true.',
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
  const { versions, evidence, staging, links } = relationsOf(tx.db, table);
  const parts: [Fragment, Columns][] = [
    [versions, table.columns],
    [evidence, table.columns],
    [staging, []],
  ];
  if (table.references.length > 0) parts.push([links, referringColumns(table)]);

  const moved: Fragment[] = [];
  for (const [relation, columns] of parts) {
    const name = withLiterals(relation);
    const placed = await tx.query(
      sql`select 1 from pg_dist_partition where logicalrelid = ${name}::regclass`,
    );
    if (placed.length > 0) continue;
    await dropStatistics(tx, relation, columns);
    const partner = relation === versions ? 'none' : withLiterals(versions);
    tx.script(
      oneByOne([
        sql`perform create_distributed_table(${name}, 'bsk', colocate_with => ${partner})`,
        sql`perform truncate_local_data_after_distributing_table(${name})`,
      ]),
    );
    moved.push(relation);
  }
  if (moved.length > 0) await revokeWorkersDefaults(tx, 'table', moved);
}

/**
 * Citus keeps the emptied table on the coordinator, with statistics that no later erasure could renew. Giving a column
 * the type that it has drops them. On Citus that can take minutes for a thousand columns, so it is done only where needed.
 */
async function dropStatistics(tx: SqlTransaction, relation: Fragment, columns: Columns): Promise<void> {
  // This keeps autovacuum from gathering more meanwhile.
  tx.script(sql`lock table ${relation} in share update exclusive mode`);
  const analysed = await tx.query(sql`
    select attname from pg_stats
    where (schemaname, tablename) = (select nspname, relname from pg_class join pg_namespace n on n.oid = relnamespace
                                     where pg_class.oid = ${withLiterals(relation)}::regclass)`);
  for (const { name, type } of columns) {
    if (analysed.some(({ attname }) => attname === name))
      tx.script(sql`alter table ${relation} alter ${identifier(name)} type ${raw(codecs[type].sqlType)}`);
  }
}
