import type { Transaction } from '@red/core';
import { eraseFromMarts as carryIntoMarts, type MartErasure } from '@red/historisation/internal';
import { checkSubjectKeys, type SubjectKey } from './restriction.js';

/**
 * Applies an erasure to the materialised marts, after history has been changed. Marts that read the keys' tables are
 * computed again, and rows about these keys are deleted.
 */
export async function eraseFromMarts(tx: Transaction, given: readonly SubjectKey[]): Promise<MartErasure[]> {
  const keys = checkSubjectKeys(given);
  return carryIntoMarts(tx, [...new Set(keys.map(({ table }) => table))], keys);
}
