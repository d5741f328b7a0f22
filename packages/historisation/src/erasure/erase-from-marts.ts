import {
  type Fragment,
  fillMart,
  identifier,
  martLock,
  type StoredMart,
  sql,
  storedMarts,
  type Transaction,
  withDownstream,
} from '@red/core';
import type { TableKey } from '../storage/lifecycle-stores.js';
import { purgeStatistics } from '../storage/postgres/purge-statistics.js';

export interface MartErasure {
  readonly mart: string;
  /** Its table, whose dead rows still hold the old values. */
  readonly relation: Fragment;
  /** The rows that named one of the subjects. */
  readonly removed: number;
  readonly recomputed: boolean;
}

/**
 * Carries an erasure into the materialised marts. Those that read a `changed` table are computed again, since any row
 * may hold anybody's values. Then the rows of the `subjects` go, which a mart may have from a table beyond reach.
 */
export async function eraseFromMarts(
  tx: Transaction,
  changed: readonly string[],
  subjects: readonly TableKey[],
): Promise<MartErasure[]> {
  if (tx.kind === 'memory' || changed.length === 0) return [];
  const readsChanged = ({ reads }: StoredMart): boolean =>
    [...reads.tables, ...reads.others].some((name) => changed.includes(name));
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

  const erasures: MartErasure[] = [];
  for (const mart of await concerned()) {
    const relation = tx.db.name('apb', mart.name);
    // One that was never filled, or that a purge has emptied, stays empty.
    const filled = await tx.query(sql`
      select 1 from ${tx.db.name('adm', 'mart')} m join ${tx.db.name('adm', 'run')} r on r.id = m.refresh_run
      where m.name = ${mart.name} and (r.purged_by is null or exists (select from ${relation}))`);
    if (filled.length === 0) continue;
    const removeSubjects = async (): Promise<number> => {
      if (!mart.subject) return 0;
      const theirs = sql`${identifier(mart.subject.bsk)} = any(${subjectsOf(mart)}::bigint[])`;
      const [row] = await tx.query(sql`
        with removed as (delete from ${relation} where ${theirs} returning 1) select count(*) from removed`);
      return Number(row?.count);
    };
    const removed = await removeSubjects();
    const recomputed = readsChanged(mart) || mart.reads.marts.length > 0;
    if (recomputed) {
      await fillMart(tx, mart);
      await removeSubjects();
    }
    await purgeStatistics(tx, relation, { blankRow: {} });
    erasures.push({ mart: mart.name, relation, removed, recomputed });
  }
  return erasures;
}
