import type { Transaction } from '../database/database.js';

export type OutcomeHooks = Pick<Transaction, 'onCommit' | 'onRollback'>;

/**
 * Runs `work`, then the actions that it registered for the way it ended. If it succeeds as a part of `enclosing`, that
 * transaction takes the actions over.
 */
export async function withOutcomeHooks<T>(
  work: (hooks: OutcomeHooks) => Promise<T>,
  enclosing?: OutcomeHooks,
): Promise<T> {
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
  for (const action of rollbacks) enclosing?.onRollback(action);
  for (const action of commits) {
    if (enclosing) enclosing.onCommit(action);
    else action();
  }
  return result;
}
