import { RedError, type Transaction } from '@red/core';
import { inBatches } from '../../model/batches.js';
import type { TableState } from '../../model/records/privacy-records.js';
import type { StoredTable } from '../../model/table/stored-table.js';
import { keysIn } from '../../model/timeline/touched-keys.js';
import { storageOf } from '../../store/storage-of.js';
import { type ErasedRows, eraseDerived } from './erase-derived.js';
import { eraseHistory } from './erase-history.js';
import { eraseLinkedTo } from './erase-linked.js';
import { hideRestricted } from './hide-restricted.js';
import { lockReach } from './lock-reach.js';

// A run or a new definition can show that rows which are stored already are an erased or restricted subject's. It
// notes that here, and it is dealt with once, when the transaction's work is whole: a reversal that only makes way for
// a reload shows nothing.

interface FollowUp {
  readonly keys: Map<string, number[] | 'all'>;
  /** By table, the stamp before this transaction's runs. */
  readonly runsAfter: Map<StoredTable, string>;
  restricted: boolean;
}

const followUps = new WeakMap<Transaction, FollowUp>();

/** Fails even where there is nothing to note, so that a new caller finds out without an erased subject at hand. */
function followUpOf(tx: Transaction): FollowUp {
  const followUp = followUps.get(tx);
  if (followUp) return followUp;
  throw new RedError(
    'INTERNAL_ERROR',
    'History was about to change outside withFollowUp, where erasures and restrictions would not be applied to it. ' +
      'Nothing was changed. This is a fault in RED; please report it.',
  );
}

/** Has the ledger applied to these keys of a table, and to all below them. */
export function reviewLater(tx: Transaction, table: string, keys: readonly number[] | 'all'): void {
  const noted = followUpOf(tx).keys;
  const before = noted.get(table) ?? [];
  if (keys.length > 0) noted.set(table, keys === 'all' || before === 'all' ? 'all' : before.concat(keys));
}

/** Notes a run on a table, which was in this state before. Only a table with references can learn whose a row is. */
export function noteRun(
  tx: Transaction,
  table: StoredTable,
  { lastStamp, erasedTables, restricted }: TableState,
): void {
  const followUp = followUpOf(tx);
  if (table.references.length === 0) return;
  if (restricted) followUp.restricted = true;
  if (lastStamp && erasedTables.includes(table.name)) followUp.runsAfter.set(table, lastStamp);
}

export function hideRestrictedLater(tx: Transaction): void {
  followUpOf(tx).restricted = true;
}

/** Does the work, and then what it has noted. Where it noted nothing, that costs nothing. */
export async function withFollowUp<Result>(tx: Transaction, work: () => Promise<Result>): Promise<Result> {
  if (followUps.has(tx)) return work();
  const followUp: FollowUp = { keys: new Map(), runsAfter: new Map(), restricted: false };
  followUps.set(tx, followUp);
  let result: Result;
  try {
    result = await work();
    for (const [table, stamp] of followUp.runsAfter) await reviewTouchedKeys(tx, table, stamp);
  } finally {
    followUps.delete(tx);
  }

  const erased: ErasedRows[] = [];
  for (const [table, keys] of followUp.keys) {
    const reach = await lockReach(tx, table);
    const swept = await eraseHistory(tx, reach, { keys });
    const linked = tx.kind === 'postgres' ? await eraseLinkedTo(tx, swept) : undefined;
    erased.push({
      tables: reach.tables,
      changed: swept.flatMap((each) => (each.changed ? each.table : [])).concat(linked?.changed ?? []),
      identifiers: swept.flatMap((each) => each.identifiers).concat(linked?.identifiers ?? []),
    });
  }
  // Marts are locked after all tables.
  for (const rows of erased) await eraseDerived(tx, rows);
  if (followUp.restricted) await hideRestricted(tx);
  return result;
}

/** A run may have withdrawn the row by which a subject's key had passed to somebody else. */
async function reviewTouchedKeys(tx: Transaction, table: StoredTable, committedAfter: string): Promise<void> {
  const storage = storageOf(tx);
  for (const batch of inBatches(keysIn(await storage.table(table).control.touchedKeys({ committedAfter })))) {
    const lines = await storage.ledger.find(table.name, batch);
    reviewLater(
      tx,
      table.name,
      lines.flatMap(({ bsk, periods }) => (periods ? bsk : [])),
    );
  }
}
