import { type Database, type Transaction, transact } from '@red/core';
import { retryOnDeadlock } from '@red/core/internal';
import { type ErasureScope, lockScope, trackedParents } from '@red/historisation/internal';
import { withRestartableRun } from '@red/registry/internal';

/** Held by whoever changes the ledger, the erasure rules or the restrictions. Take it before all other locks. */
export const ledgerLock = 'erasure ledger';

type RunLabels = Parameters<typeof withRestartableRun>[1];
type Run = Parameters<Parameters<typeof withRestartableRun>[2]>[0];

export async function lockSubjects(tx: Transaction, table: string): Promise<ErasureScope> {
  tx.lock(ledgerLock);
  return lockScope(tx, table, await trackedParents(tx, table));
}

/** Runs a transaction that holds the ledger's lock, and those of a table of subjects and all that refer to it. */
export function withSubjects<Result>(
  db: Database,
  { table, signal }: Pick<RunLabels, 'signal'> & { readonly table: string },
  work: (tx: Transaction, scope: ErasureScope) => Promise<Result>,
): Promise<Result> {
  return retryOnDeadlock(() =>
    transact(db, async (tx) => work(tx, await lockSubjects(tx, table)), { signal, restartable: true }),
  );
}

/** The same, recorded as a run. */
export async function erasureRun<Result>(
  db: Database,
  labels: RunLabels & { readonly table: string },
  work: (tx: Transaction, scope: ErasureScope, run: Run) => Promise<Result>,
): Promise<Result> {
  const { value } = await retryOnDeadlock(() =>
    withRestartableRun(db, labels, async (run, tx) => work(tx, await lockSubjects(tx, labels.table), run)),
  );
  return value as Result;
}
