import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { awaitAnyWorkers, join } from '@red/core/internal';
import { allowJoinsAcrossShards } from '../ddl/citus-views.js';
import { attempt, problemOfAttempt } from './attempt.js';
import { martQuery, type StoredMart } from './stored-mart.js';

async function insertion(tx: SqlTransaction, mart: StoredMart): Promise<Fragment> {
  const columns = join(mart.columns.map(({ name }) => identifier(name)));
  // What the coordinator has said of the tables may name a load that a worker has yet to commit.
  await awaitAnyWorkers(tx);
  tx.query(allowJoinsAcrossShards);
  return sql`insert into ${tx.db.name('apb', mart.name)} (${columns}) select ${columns} from ${martQuery(tx.db, mart)}`;
}

/** Fills an empty mart. If its SQL fails, the mart counts as never refreshed, and the transaction goes on. */
export async function tryFillMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  await tx.script(attempt(await insertion(tx, mart)));
  if (!(await problemOfAttempt(tx))) return;
  await tx.query(
    sql`update ${tx.db.name('adm', 'mart')} set refresh_run = null, basis = null where name = ${mart.name}`,
  );
}

/** Replaces a mart's rows. TRUNCATE would be faster, but would make readers wait. Hold the mart's lock. */
export async function fillMart(
  tx: SqlTransaction,
  mart: StoredMart,
): Promise<{ removed: number; added: number }> {
  const insert = await insertion(tx, mart);
  const [counts] = await tx.query(sql`
    with removed as (delete from ${tx.db.name('apb', mart.name)} returning 1),
         added as (${insert} returning 1)
    select (select count(*) from removed) as removed, (select count(*) from added) as added`);
  return { removed: Number(counts?.removed), added: Number(counts?.added) };
}
