import type { Transaction } from '@red/core';
import { groupBy } from '../../model/batches.js';
import { hasHolds, isSubject, rootsOf, ruleOf } from '../../model/privacy/ledger-entries.js';
import { tableAndDescendants, tablesBelow } from '../../model/privacy/subject-links.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { followReferences } from '../matching/follow-references.js';

/**
 * The keys that legal holds keep for the subjects among `entries`, with the keys that refer to those. `tables` starts
 * with the subjects' table. A held row may refer to an anonymised one, which only the ledger still ties to its
 * subject.
 */
export async function heldKeysOf(
  tx: Transaction,
  tables: readonly StoredTable[],
  entries: readonly ErasedKey[],
): Promise<[table: string, keys: ReadonlySet<number>][]> {
  const held: [string, ReadonlySet<number>][] = [];
  for (const own of groupBy(entries.filter(isSubject), ({ erasure }) => erasure.id).values()) {
    const { erasure } = own[0] as ErasedKey;
    const holding = tables.filter(({ name }) => ruleOf(erasure, name).holdUntil);
    if (holding.length === 0) continue;
    const subjects = own.map(({ bsk }) => bsk);
    const follows = (name: string): boolean =>
      ruleOf(erasure, name).action !== 'detach' || !!ruleOf(erasure, name).holdUntil;
    const known = await storageOf(tx).ledger.dependantsOf(erasure.table, subjects);
    const linked = await followReferences(tx, tables, subjects, follows, { known });
    for (const table of holding) {
      for (const { name } of table === tables[0] ? [table] : tableAndDescendants(table.name, tables.slice(1)))
        held.push([name, linked.get(name) ?? new Set()]);
    }
  }
  return held;
}

/** For every table, the keys that any legal hold keeps from retention. */
export async function findHeldKeys(tx: Transaction): Promise<Map<string, Set<number>>> {
  const { ledger, catalog } = storageOf(tx);
  const definitions = await catalog.definitions();
  const held = new Map(definitions.map(({ name }) => [name, new Set<number>()]));
  for (const erasure of (await ledger.erasures()).filter(hasHolds)) {
    const subjects = await ledger.find(erasure.table, await ledger.subjectsOf(erasure));
    const tables = tablesBelow(rootsOf(erasure), definitions);
    for (const [table, keys] of await heldKeysOf(tx, tables, subjects))
      for (const bsk of keys) held.get(table)?.add(bsk);
  }
  return held;
}

/** Stores the held keys, so that the views of expired versions (`psa.t_del`) leave them out. */
export async function saveHeldKeys(tx: Transaction): Promise<void> {
  for (const [name, keys] of await findHeldKeys(tx)) storageOf(tx).retention.setHeld(name, [...keys]);
}

export async function hasLegalHold(tx: Transaction, table: string): Promise<boolean> {
  return (await storageOf(tx).ledger.erasures()).some(({ rules }) => rules[table]?.holdUntil);
}
