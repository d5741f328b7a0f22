import { type Fragment, identifier, type SqlTransaction, sql } from '@red/core';
import { awaitAnyWorkers, join } from '@red/core/internal';
import { allowJoinsAcrossShards } from '../ddl/citus-views.js';
import { attempt } from './attempt.js';
import { martQuery, type StoredMart, saveRefresh } from './stored-mart.js';

type Counts = { removed: number; added: number };

async function insertion(tx: SqlTransaction, mart: StoredMart): Promise<Fragment> {
  const columns = join(mart.columns.map(({ name }) => identifier(name)));
  // On Citus, the coordinator may already show a load that a worker has not committed yet.
  await awaitAnyWorkers(tx);
  tx.query(allowJoinsAcrossShards);
  return sql`insert into ${tx.db.name('apb', mart.name)} (${columns}) select ${columns} from ${martQuery(tx.db, mart)}`;
}

/** Fills an empty mart. If its SQL fails, the mart counts as never refreshed, and the transaction goes on. */
export async function tryFillMart(tx: SqlTransaction, mart: StoredMart): Promise<void> {
  if (await attempt(tx, await insertion(tx, mart))) await saveRefresh(tx, mart);
}

/** Replaces a mart's rows. TRUNCATE would be faster, but would make readers wait. Hold the mart's lock. */
export async function fillMart(tx: SqlTransaction, mart: StoredMart): Promise<Counts> {
  const insert = await insertion(tx, mart);
  const [counts] = await tx.query(sql`
    with removed as (delete from ${tx.db.name('apb', mart.name)} returning 1),
         added as (${insert} returning 1)
    select (select count(*) from removed) as removed, (select count(*) from added) as added`);
  return { removed: Number(counts?.removed), added: Number(counts?.added) };
}

/** False for a mart that was never filled, or that a purge has emptied. */
export async function isFilled(tx: SqlTransaction, { name }: StoredMart): Promise<boolean> {
  const filled = await tx.query(sql`
    select 1 from ${tx.db.name('adm', 'mart')} m join ${tx.db.name('adm', 'run')} r on r.id = m.refresh_run
    where m.name = ${name} and (r.purged_by is null or exists (select from ${tx.db.name('apb', name)}))`);
  return filled.length > 0;
}

export async function emptyMart(tx: SqlTransaction, { name }: StoredMart): Promise<void> {
  await tx.query(sql`delete from ${tx.db.name('apb', name)}`);
}

/** Deletes a mart's rows about these subjects, and counts them. */
export async function deleteSubjects(
  tx: SqlTransaction,
  { name, subject }: StoredMart,
  bsks: readonly number[],
): Promise<number> {
  if (!subject) return 0;
  const [row] = await tx.query(sql`
    with removed as (
      delete from ${tx.db.name('apb', name)} where ${identifier(subject.bsk)} = any(${bsks}::bigint[]) returning 1)
    select count(*) from removed`);
  return Number(row?.count);
}

/** Fills a mart as the work of a refresh run, and records that run with the state of what it read. Hold the mart's lock. */
export async function refreshMart(
  tx: SqlTransaction,
  mart: StoredMart,
  refresh: { run: number; basis: object },
): Promise<Counts> {
  const counts = await fillMart(tx, mart);
  await saveRefresh(tx, mart, refresh);
  await tx.script(sql`analyze ${tx.db.name('apb', mart.name)}`);
  return counts;
}
