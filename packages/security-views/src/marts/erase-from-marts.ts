import {
  type Fragment,
  identifier,
  martLock,
  type StoredMart,
  sql,
  storedMarts,
  type Transaction,
} from '@red/core';
import { checkSubjectKeys, type SubjectKey } from '../access/restriction.js';
import { withUpstream } from './find-marts.js';
import { fillMart } from './refresh-marts.js';

export interface MartErasure {
  readonly mart: string;
  /** Its table, whose statistics and dead rows still hold the old values. */
  readonly relation: Fragment;
  /** The rows that named one of the keys as their subject. */
  readonly removed: number;
  readonly recomputed: boolean;
}

export interface MartInventoryEntry {
  readonly name: string;
  readonly materialised: boolean;
  readonly personal: string[];
  readonly subject: StoredMart['subject'];
  /** The tables that it reads, also through other marts. */
  readonly tables: string[];
}

function tablesRead(marts: readonly StoredMart[], mart: StoredMart): string[] {
  return [...new Set(withUpstream(marts, mart).flatMap(({ reads }) => reads.tables))].sort();
}

/**
 * Carries an erasure into the materialised marts, once history has been changed. Rows whose subject is among the keys
 * are deleted. A mart that reads one of the keys' tables other than as its subject is computed again.
 */
export async function eraseFromMarts(tx: Transaction, given: readonly SubjectKey[]): Promise<MartErasure[]> {
  const keys = checkSubjectKeys(given);
  if (tx.kind === 'memory') return [];
  const changed = new Set(keys.map(({ table }) => table));
  const concerned = (marts: readonly StoredMart[]): StoredMart[] =>
    marts.filter(
      (mart) =>
        mart.materialised &&
        [mart.subject?.table ?? '', ...tablesRead(marts, mart)].some((t) => changed.has(t)),
    );
  // A refresh under way may have read the rows before they were erased, so it must end first.
  for (const lock of concerned(await storedMarts(tx))
    .map(({ name }) => martLock(name))
    .sort())
    await tx.lock(lock);

  const marts = await storedMarts(tx);
  const erasures: MartErasure[] = [];
  for (const mart of concerned(marts)) {
    const { name, subject } = mart;
    const relation = tx.db.name('apb', name);
    const bsks = keys.filter(({ table }) => table === subject?.table).map(({ bsk }) => bsk);
    const removeSubjects = async (): Promise<number> => {
      if (!subject) return 0;
      const [row] = await tx.query(sql`
        with removed as (delete from ${relation} where ${identifier(subject.bsk)} = any(${bsks}::bigint[]) returning 1)
        select count(*) as removed from removed`);
      return Number(row?.removed);
    };
    const filled = await tx.query(
      sql`select 1 from ${tx.db.name('adm', 'mart')} where name = ${name} and refresh_run is not null`,
    );
    if (filled.length === 0) continue;
    const removed = await removeSubjects();
    const recomputed = tablesRead(marts, mart).some(
      (table) => table !== subject?.table && changed.has(table),
    );
    if (recomputed) {
      await fillMart(tx, mart);
      await removeSubjects();
    }
    erasures.push({ mart: name, relation, removed, recomputed });
  }
  return erasures;
}

/** Every mart with the personal data that it declares. */
export async function martInventory(tx: Transaction): Promise<MartInventoryEntry[]> {
  const marts = tx.kind === 'memory' ? [] : await storedMarts(tx);
  return marts.map((mart) => ({
    name: mart.name,
    materialised: mart.materialised,
    personal: mart.columns.filter(({ personal }) => personal).map(({ name }) => name),
    subject: mart.subject,
    tables: tablesRead(marts, mart),
  }));
}
