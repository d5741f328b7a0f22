import type { Transaction } from '@red/core';
import { tableAndDescendants } from '../../model/privacy/subject-links.js';
import type { TableKey } from '../../model/records/privacy-records.js';
import { storageOf } from '../../store/storage-of.js';
import { withFused } from '../ledger/subjects.js';
import { followReferences } from '../matching/follow-references.js';
import { heldKeysOf } from './held-keys.js';

const restrictionLock = 'restricted keys';

/** Computes again which keys are hidden: the restricted subjects, keys fused with them, and all that refer to those. */
export async function hideRestricted(tx: Transaction): Promise<void> {
  // Two loads may each bring one link of a chain. The second to get this lock sees both.
  await tx.lock(restrictionLock);
  const storage = storageOf(tx);
  const definitions = await storage.catalog.definitions();
  const rules = await storage.ledger.rules();
  const hidden: TableKey[] = [];
  const watched = new Set<string>();
  for (const [root, subjects] of await storage.restriction.subjects()) {
    const tables = tableAndDescendants(root, definitions);
    watched.add(root);
    for (const { name } of tables) watched.add(name);
    if (!tables[0]) continue;
    const keys = await withFused(tx, tables[0], subjects);
    const found = await followReferences(tx, tables, keys, (table) => rules.get(table)?.action !== 'detach');
    const held = await heldKeysOf(tx, tables, await storage.ledger.find(root, keys));
    for (const [table, bsks] of [...held, ...found]) for (const bsk of bsks) hidden.push({ table, bsk });
  }
  await storage.restriction.replaceFollowed(hidden, [...watched]);
}

/**
 * True if a row with these parents may have to be hidden. The shared lock makes `hideRestricted` wait for the row, in
 * case it is about to hide one of them.
 */
export async function refersToHidden(
  tx: Transaction,
  parents: readonly { table: string; bsk: number | undefined }[],
): Promise<boolean> {
  if (parents.length === 0) return false;
  tx.lock(restrictionLock, { shared: true });
  const hidden = await Promise.all(parents.map(({ table }) => storageOf(tx).restriction.hidden(table)));
  return parents.some(({ bsk }, index) => hidden[index]?.includes(bsk as number));
}
