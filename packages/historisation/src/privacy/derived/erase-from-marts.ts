import type { Fragment, SqlTransaction, Transaction } from '@red/core';
import type { TableKey } from '../../model/records/privacy-records.js';
import { purgeStatistics } from '../../store/postgres/purge-statistics.js';
import { deleteSubjects, emptyMart, fillMart, isFilled, tryFillMart } from '../../views/marts/fill-mart.js';
import { martLock, type StoredMart, storedMarts, withDownstream } from '../../views/marts/stored-mart.js';
import { namesOf } from '../../views/sql/qualified-names.js';

/** What an erasure did to one materialised mart. */
export interface MartErasure {
  readonly mart: string;
  /** Its table, whose dead rows still hold the old values. */
  readonly relation: Fragment;
  /** The rows that named one of the subjects. */
  readonly removed: number;
  readonly recomputed: boolean;
}

/**
 * Erases from the materialised marts. A mart that may read a `changed` table is computed again, since any of its rows
 * may hold anybody's values. Then the rows about `subjects` are deleted, in case they came from a table that RED
 * cannot erase.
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
  // An opaque mart reads through functions, so it may read any other mart. All of those are emptied first and filled
  // last, so that none of them copies old rows.
  const opaque = withDownstream(await storedMarts(tx), ({ reads }) => !!reads.opaque);
  const late = new Set(opaque.map(({ name }) => name));
  const removeSubjects = (mart: StoredMart): Promise<number> => deleteSubjects(tx, mart, subjectsOf(mart));

  const erasures = new Map<StoredMart, MartErasure>();
  for (const mart of marts.toSorted((a, b) => Number(late.has(a.name)) - Number(late.has(b.name)))) {
    const relation = tx.db.name('apb', mart.name);
    if (!(await isFilled(tx, mart))) continue;
    const recomputed = readsChanged(mart) || mart.reads.marts.length > 0;
    erasures.set(mart, { mart: mart.name, relation, removed: await removeSubjects(mart), recomputed });
    if (late.has(mart.name)) await emptyMart(tx, mart);
  }
  for (const [mart, { relation, recomputed }] of erasures) {
    if (recomputed) {
      // A changed table can break a mart's function unnoticed. That must not block every erasure.
      await (late.has(mart.name) ? tryFillMart : fillMart)(tx, mart);
      await removeSubjects(mart);
    }
    await purgeStatistics(tx, relation, { blankRow: {} });
  }
  return [...erasures.values()];
}

/** The same after a change to tables that are not historised. */
export async function eraseFromMartsReading(
  tx: SqlTransaction,
  relations: readonly Fragment[],
  subjects: readonly TableKey[] = [],
): Promise<MartErasure[]> {
  const changed = (await namesOf(tx, relations)).map(({ schema, name }) => `${schema}.${name}`);
  return eraseFromMarts(tx, changed, subjects);
}
