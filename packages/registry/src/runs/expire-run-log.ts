import type { Transaction } from '@red/core';
import { runStoreOf } from './store/store-of.js';

/**
 * Removes up to `limit` log entries of runs that ended before an instant; without a limit it only counts them. The
 * runs themselves stay, because they keep a file from being loaded twice.
 */
export function expireRunLog(tx: Transaction, before: Date, limit?: number): Promise<number> {
  return runStoreOf(tx).expireLog(before.toISOString(), limit);
}
