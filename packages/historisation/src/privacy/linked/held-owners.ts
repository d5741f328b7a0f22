import { type Owners, rowKeyOf, valuesOf } from '@red/audit/internal';
import type { SqlTransaction } from '@red/core';
import { decodeFields } from '@red/core/internal';
import { isErasedName, keyNames } from '@red/surrogate-keys/internal';
import { hasHolds } from '../../model/privacy/ledger-entries.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import { storageOf } from '../../store/storage-of.js';
import { findHeldKeys } from '../holds/held-keys.js';
import { findErasedRows } from './find-linked.js';
import { readLinksBelow } from './links-below.js';

/**
 * The rows of a tracked table that a legal hold keeps from retention. Those that still lead to an erased person count
 * too, since the end of the hold finds the held rows through them.
 */
export async function heldOwners(tx: SqlTransaction, table: string): Promise<Owners[]> {
  const holding = (await storageOf(tx).ledger.erasures()).filter(hasHolds);
  const held: Owners[] = [];
  for (const root of new Set(holding.map((erasure) => erasure.table))) {
    const links = await readLinksBelow(tx, root);
    const own = links.filter((link) => link.table === table);
    if (own.length === 0) continue;
    const { tables, rows } = await findErasedRows(tx, links, () => 'all', { lock: false });
    const open = tables.get(table);
    const isParent = links.some(({ parent }) => parent?.table === table);
    const states = rows.flatMap(({ row, matches }) =>
      [...(row.table === table ? matches : [])].flatMap(([state, ofState]) =>
        ofState
          .filter(({ isHeld, holder }) => isHeld || (isParent && hasHolds(holder.owner.erased.erasure)))
          .map(({ link }) => ({ state, link })),
      ),
    );
    for (const link of own) {
      // A link to a tracked table may also lead to another person's states, so its rows are held by their keys.
      const key = open && link.parent ? rowKeyOf(open) : [];
      const columns = key.length > 0 ? key : link.columns;
      const keys = states.flatMap((each) => (each.link === link ? [valuesOf(each.state, columns)] : []));
      const outside =
        link.parent || link.distance < 0 ? [] : await heldOutsideLedger(tx, link.stored.subject);
      held.push({ columns, keys: [...keys, ...outside.map(decodeFields)] });
    }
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
