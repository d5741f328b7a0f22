import type { Database, Transaction } from '@red/core';
import { lockReach, type Reach } from '@red/historisation/lifecycle';
import { withRunTransaction } from '@red/registry';
import { ledgerLock } from '../settings/gdpr-format.js';

type RunLabels = Parameters<typeof withRunTransaction>[1];
type Run = Parameters<Parameters<typeof withRunTransaction>[2]>[0];

/** Takes the locks under which a table's subjects enter or leave the ledger, or are restricted. */
export function lockSubjects(tx: Transaction, table: string): Promise<Reach> {
  tx.lock(ledgerLock);
  return lockReach(tx, table);
}

/** One run and one transaction under those locks. */
export async function erasureRun<Result>(
  db: Database,
  labels: RunLabels & { readonly table: string },
  work: (tx: Transaction, reach: Reach, run: Run) => Promise<Result>,
): Promise<Result> {
  const { value } = await withRunTransaction(db, labels, async (run, tx) =>
    work(tx, await lockSubjects(tx, labels.table), run),
  );
  return value as Result;
}
