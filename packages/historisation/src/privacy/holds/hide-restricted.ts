import type { Transaction } from '@red/core';
import { Entities } from '../../history/entities.js';
import { tableAndDescendants } from '../../model/privacy/subject-links.js';
import type { TableKey } from '../../model/records/privacy-records.js';
import { storageOf } from '../../store/storage-of.js';
import { followSubjects } from '../matching/follow-references.js';
import { heldBelow } from './held-keys.js';

/** Computes again which keys are hidden: the restricted subjects, keys fused with them, and all that refer to those. */
export async function hideRestricted(tx: Transaction): Promise<void> {
  // Two loads may each bring one link of a chain. The second to get this lock sees both.
  await tx.lock('restricted keys');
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
    const entities = new Entities(await storage.table(tables[0]).fusions.list());
    const keys = subjects.flatMap((bsk) => entities.membersOf(bsk));
    const found = await followSubjects(tx, tables, keys, (table) => rules.get(table)?.action !== 'detach');
    for (const [table, bsks] of await heldBelow(tx, tables, await storage.ledger.find(root, keys)))
      for (const bsk of bsks) hidden.push({ table, bsk });
    for (const [table, bsks] of found) for (const bsk of bsks) hidden.push({ table, bsk });
  }
  storage.restriction.replaceFollowed(hidden, [...watched]);
}
