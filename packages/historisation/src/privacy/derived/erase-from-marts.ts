import { type Fragment, identifier, sql, type Transaction } from '@red/core';
import type { TableKey } from '../../model/records/privacy-records.js';
import { purgeStatistics } from '../../store/postgres/purge-statistics.js';
import { fillMart, tryFillMart } from '../../views/marts/fill-mart.js';
import { martLock, type StoredMart, storedMarts, withDownstream } from '../../views/marts/stored-mart.js';

export interface MartErasure {
  readonly mart: string;
  /** Its table, whose dead rows still hold the old values. */
  readonly relation: Fragment;
  /** The rows that named one of the subjects. */
  readonly removed: number;
  readonly recomputed: boolean;
}

/**
 * Carries an erasure into the materialised marts. Those that may read a `changed` table are computed again, since any row
 * may hold anybody's values. Then the rows of the `subjects` go, which a mart may have from a table beyond reach.
 */
export async function eraseFromMarts(
  tx: Transaction,
  changed: readonly string[],
  subjects: readonly TableKey[],
): Promise<MartErasure[]> {
  if (tx.kind === 'memory' || changed.length === 0) return [];
  const readsChanged = ({ reads }: StoredMart): boolean =>
    !!reads.opaque || [...reads.tables, ...reads.others].some((name) => changed.includes(name));
  const subjectsOf = ({ subject }: StoredMart): number[] =>
    subjects.filter(({ table }) => table === subject?.table).map(({ bsk }) => bsk);
  const concerned = async (): Promise<StoredMart[]> =>
    withDownstream(await storedMarts(tx), (mart) => readsChanged(mart) || subjectsOf(mart).length > 0).filter(
      ({ materialised }) => materialised,
    );
  // A refresh under way may have read the rows before they were erased, so it must end first.
  const locks = (await concerned()).map(({ name }) => martLock(name));
  if (locks.length === 0) return [];
  for (const lock of locks.sort()) await tx.lock(lock);

  const marts = await concerned();
  // Nothing tells which marts an opaque one reads. So those go last, and none of them sees another's old rows.
  const late = new Set(
    withDownstream(await storedMarts(tx), ({ reads }) => !!reads.opaque).map(({ name }) => name),
  );
  const removeSubjects = async (mart: StoredMart): Promise<number> => {
    if (!mart.subject) return 0;
    const theirs = sql`${identifier(mart.subject.bsk)} = any(${subjectsOf(mart)}::bigint[])`;
    const [row] = await tx.query(sql`
      with removed as (delete from ${tx.db.name('apb', mart.name)} where ${theirs} returning 1) select count(*) from removed`);
    return Number(row?.count);
  };

  const erasures = new Map<StoredMart, MartErasure>();
  for (const mart of marts.toSorted((a, b) => Number(late.has(a.name)) - Number(late.has(b.name)))) {
    const relation = tx.db.name('apb', mart.name);
    // One that was never filled, or that a purge has emptied, stays empty.
    const filled = await tx.query(sql`
      select 1 from ${tx.db.name('adm', 'mart')} m join ${tx.db.name('adm', 'run')} r on r.id = m.refresh_run
      where m.name = ${mart.name} and (r.purged_by is null or exists (select from ${relation}))`);
    if (filled.length === 0) continue;
    const recomputed = readsChanged(mart) || mart.reads.marts.length > 0;
    erasures.set(mart, { mart: mart.name, relation, removed: await removeSubjects(mart), recomputed });
    if (late.has(mart.name)) await tx.query(sql`delete from ${relation}`);
  }
  for (const [mart, { relation, recomputed }] of erasures) {
    if (recomputed) {
      // A change of a table can break a function unnoticed, and that must not block every erasure.
      await (late.has(mart.name) ? tryFillMart : fillMart)(tx, mart);
      await removeSubjects(mart);
    }
    await purgeStatistics(tx, relation, { blankRow: {} });
  }
  return [...erasures.values()];
}
