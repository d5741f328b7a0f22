import { RedError, type Transaction } from '@red/core';
import { inBatches } from '../../model/batches.js';
import type { TableState } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import { storageOf } from '../../store/storage-of.js';
import { eraseAgain } from '../erasure/erase-everywhere.js';
import { lockScope } from '../erasure/lock-scope.js';
import { hideRestricted } from '../holds/hide-restricted.js';

// A run or a new definition can show that stored rows belong to an erased or restricted subject. For example, a
// shipment was loaded before its sale, and the sale now turns out to be an erased customer's. Such code asks for a
// recheck here. It runs once, at the end of the transaction's work, so that states in between do not count: a
// reversal may only make way for a reload.

interface Rechecks {
  readonly keys: Map<string, number[] | 'all'>;
  /** By table, the stamp before this transaction's runs. */
  readonly runsAfter: Map<StoredTable, string>;
  restricted: boolean;
}

const pendingRechecks = new WeakMap<Transaction, Rechecks>();

/** Fails outside `withRecheck` even if nobody is erased, so that any test of a new caller shows the mistake. */
function rechecksOf(tx: Transaction): Rechecks {
  const rechecks = pendingRechecks.get(tx);
  if (rechecks) return rechecks;
  throw new RedError(
    'INTERNAL_ERROR',
    'History was about to change outside withRecheck, where erasures and restrictions would not be applied to it. ' +
      'Nothing was changed. This is a fault in RED; please report it.',
  );
}

/** Asks for the ledger to be applied to these keys of a table, and to the rows that refer to them. */
export function recheckKeysLater(tx: Transaction, table: string, keys: readonly number[] | 'all'): void {
  const noted = rechecksOf(tx).keys;
  const before = noted.get(table) ?? [];
  if (keys.length > 0) noted.set(table, keys === 'all' || before === 'all' ? 'all' : before.concat(keys));
}

/** Asks for a recheck after a run, given the table's state before it. Only a child table's run can change an owner. */
export function recheckRunLater(
  tx: Transaction,
  table: StoredTable,
  { lastStamp, erasedTables, restricted }: TableState,
): void {
  const rechecks = rechecksOf(tx);
  if (table.references.length === 0) return;
  if (restricted) rechecks.restricted = true;
  if (lastStamp && erasedTables.includes(table.name)) rechecks.runsAfter.set(table, lastStamp);
}

export function hideRestrictedLater(tx: Transaction): void {
  rechecksOf(tx).restricted = true;
}

/** Does the work, and then the rechecks that it asked for. If it asked for none, this costs nothing. */
export async function withRecheck<Result>(tx: Transaction, work: () => Promise<Result>): Promise<Result> {
  if (pendingRechecks.has(tx)) return work();
  const rechecks: Rechecks = { keys: new Map(), runsAfter: new Map(), restricted: false };
  pendingRechecks.set(tx, rechecks);
  let result: Result;
  try {
    result = await work();
    for (const [table, stamp] of rechecks.runsAfter) await recheckTouchedKeys(tx, table, stamp);
  } finally {
    pendingRechecks.delete(tx);
  }

  const lastSteps: (() => Promise<unknown>)[] = [];
  for (const [table, keys] of rechecks.keys)
    lastSteps.push(await eraseAgain(tx, await lockScope(tx, table), keys));
  // Marts come last, because their locks must be taken after those of all tables.
  for (const eraseDerived of lastSteps) await eraseDerived();
  if (rechecks.restricted) await hideRestricted(tx);
  return result;
}

/** A run may have withdrawn the row that passed a key from the subject to another person, so the key is rechecked. */
async function recheckTouchedKeys(tx: Transaction, table: StoredTable, stamp: string): Promise<void> {
  const storage = storageOf(tx);
  const touched = await storage.table(table).control.touchedKeys({ committedAfter: stamp });
  for (const batch of inBatches(keysIn(touched))) {
    const entries = await storage.ledger.find(table.name, batch);
    const childKeys = entries.flatMap(({ bsk, periods }) => (periods ? bsk : []));
    recheckKeysLater(tx, table.name, childKeys);
  }
}
