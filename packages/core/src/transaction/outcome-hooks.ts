import type { Transaction } from '../database/database.js';

type OutcomeHooks = Pick<Transaction, 'onCommit' | 'onRollback'>;

/** Runs `work`, then the actions that it registered for the way it ended. */
export async function withOutcomeHooks<T>(work: (hooks: OutcomeHooks) => Promise<T>): Promise<T> {
  const commits: (() => void)[] = [];
  const rollbacks: (() => void)[] = [];
  let result: T;
  try {
    result = await work({
      onCommit: (action) => commits.push(action),
      onRollback: (action) => rollbacks.push(action),
    });
  } catch (error) {
    for (const action of rollbacks.reverse()) action();
    throw error;
  }
  for (const action of commits) action();
  return result;
}
