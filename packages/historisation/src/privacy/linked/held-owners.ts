import type { Owners } from '@red/audit/internal';
import type { SqlTransaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { hasHolds } from '../../model/privacy/ledger-entries.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { findHeldKeys } from '../holds/held-keys.js';
import { erasedOwners, linkRule } from './erase-linked.js';
import { storedLinks } from './stored-links.js';

/** For each link of a tracked table, the keys whose rows a legal hold keeps from retention. */
export async function heldOwners(tx: SqlTransaction, table: string): Promise<Owners[]> {
  if (!(await storageOf(tx).ledger.erasures()).some(hasHolds)) return [];
  const held: Owners[] = [];
  for (const link of (await storedLinks(tx)).filter((each) => each.table === table)) {
    const owners = await erasedOwners(tx, link, 'all');
    const inLedger = owners.flatMap(([key, erased]) => (linkRule(link, erased).holdUntil ? key : []));
    const keys = [...inLedger, ...(await heldOutsideLedger(tx, link.subject))];
    held.push({ columns: link.columns, keys: keys.map(decodeFields) });
  }
  return held;
}

/** The keys that a hold on a historised table keeps. They enter the ledger only when the hold ends. */
async function heldOutsideLedger(tx: SqlTransaction, table: string): Promise<string[]> {
  const held = new Set((await findHeldKeys(tx)).get(table));
  for (const { bsk } of await storageOf(tx).ledger.find(table, [...held])) held.delete(bsk);
  const names = await keyNames(tx, keyDomainOf(table)).of([...held]);
  return [...names.values()].flat().filter((name) => !isErasedName(name));
}
