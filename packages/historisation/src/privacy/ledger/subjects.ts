import { RedError, type Transaction } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { keyNames } from '@red/surrogate-keys/internal';
import { tablesBelow } from '../../model/privacy/subject-links.js';
import { Entities } from '../../model/records/entities.js';
import { keyDomainOf, type StoredTable } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';

/** A table of subjects, then all tables that refer to it, directly or through others. Some may stand for tracked ones. */
export type SubjectTables = readonly [StoredTable, ...StoredTable[]];

/** `tracked` stand for the subjects' table if that is tracked, and for the linked tables that others refer to. */
export function subjectTables(
  name: string,
  definitions: readonly StoredTable[],
  tracked: readonly StoredTable[],
): SubjectTables {
  const known = [...definitions, ...tracked];
  const [root, ...children] = tablesBelow([name, ...tracked.map((table) => table.name)], known);
  if (root?.name === name && known.includes(root)) return [root, ...children];
  // The name of a tracked table has its schema in front.
  const message = name.includes('.')
    ? advise`The warehouse has no table of people ${JSON.stringify(name)}. Nothing was changed. First declare it with ${remedy.call('defineSubject')}, and make its links.`
    : advise`The warehouse has no table ${JSON.stringify(name)}. Nothing was changed. Load it, or use ${remedy.call('applyTable')}, first.`;
  throw new RedError('TABLE_NOT_FOUND', message);
}

/** These keys and those that are fused with them, since fused keys are one person. */
export async function withFused(
  tx: Transaction,
  table: StoredTable,
  keys: readonly number[],
): Promise<number[]> {
  if (table.isTracked) return [...new Set(keys)];
  const entities = new Entities(await storageOf(tx).table(table).fusions.list());
  return [...new Set(keys.flatMap((bsk) => entities.membersOf(bsk)))];
}

/** These encoded keys as the warehouse spells them. With `keyIgnoresCase`, one key may have several spellings. */
export async function inEveryCase(
  tx: Transaction,
  table: StoredTable,
  keys: readonly string[],
): Promise<readonly string[]> {
  if (!table.keyIgnoresCase) return keys;
  const stored = await keyNames(tx, keyDomainOf(table.name)).inAnyCase(keys);
  const found = new Set(stored.map((key) => key.toLowerCase()));
  return [...stored, ...keys.filter((key) => !found.has(key.toLowerCase()))];
}

/** The `bsk` of those of these encoded keys that the warehouse knows, and of the keys fused with them. */
export async function knownSubjects(
  tx: Transaction,
  table: StoredTable,
  keys: readonly string[],
): Promise<number[]> {
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(table.name), await inEveryCase(tx, table, keys));
  const known = bsks.filter((bsk) => bsk !== undefined);
  return withFused(tx, table, known);
}
