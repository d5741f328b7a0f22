import type { SqlTransaction } from '../database/database.js';
import { awaitAnyWorkers } from '../sql/await-workers.js';
import { allowJoinsAcrossShards } from '../sql/citus.js';
import { identifier, join, sql } from '../sql/fragment.js';
import { martQuery, type StoredMart } from './stored-mart.js';

/** Replaces a mart's rows. TRUNCATE would be faster, but would make readers wait. Hold the mart's lock. */
export async function fillMart(
  tx: SqlTransaction,
  mart: StoredMart,
): Promise<{ removed: number; added: number }> {
  const table = tx.db.name('apb', mart.name);
  const columns = join(mart.columns.map(({ name }) => identifier(name)));
  // What the coordinator has said of the tables may name a load that a worker has yet to commit.
  await awaitAnyWorkers(tx);
  tx.query(allowJoinsAcrossShards);
  const [counts] = await tx.query(sql`
    with removed as (delete from ${table} returning 1),
         added as (insert into ${table} (${columns}) select ${columns} from ${martQuery(tx.db, mart)} returning 1)
    select (select count(*) from removed) as removed, (select count(*) from added) as added`);
  return { removed: Number(counts?.removed), added: Number(counts?.added) };
}
