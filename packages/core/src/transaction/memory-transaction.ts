import { throwIfCancelled } from '../cancellation.js';
import type { MemoryDatabase, MemoryTransaction, TransactionOptions } from '../database/database.js';
import type { Holder } from '../pool/pool-usage.js';
import { asHost, type Host } from './host.js';
import { type OutcomeHooks, withOutcomeHooks } from './outcome-hooks.js';
import { transactionEnded } from './pipeline.js';

/** With `enclosing`, the work is a part of that transaction, and a failure undoes only its own changes. */
export function runMemoryTransaction<T>(
  db: MemoryDatabase,
  holder: Holder,
  work: (tx: MemoryTransaction) => Promise<T> | T,
  options: TransactionOptions,
  enclosing?: OutcomeHooks,
): Promise<T> {
  return withOutcomeHooks(async (hooks) => {
    // No statements show activity here, so work counts as idle from its start, except RED's own writes and checks.
    if (!options.restartable && !options.snapshot) holder.idleSince = Date.now();
    let isOpen = true;
    let lastPart: Promise<unknown> | undefined;
    const host: Host<undefined> = {
      identity: hooks,
      depth: 0,
      hooks,
      async lend(part, use) {
        if (!isOpen) throw transactionEnded();
        const result = part.guard(() => use(undefined));
        lastPart = result.catch(() => {});
        return result;
      },
    };
    // Transactions take turns, so each holds every lock already.
    const tx = { kind: 'memory', db, lock: async () => {}, guard: holder.guard, ...hooks, [asHost]: host };
    let result: T;
    try {
      result = await work(tx as MemoryTransaction);
    } finally {
      // A part that nobody awaited still ends with the transaction.
      isOpen = false;
      if (lastPart) await lastPart;
    }
    throwIfCancelled(options.signal);
    return result;
  }, enclosing);
}
