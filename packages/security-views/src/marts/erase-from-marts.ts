import type { Transaction } from '@red/core';
import { eraseFromMarts as carryIntoMarts, type MartErasure } from '@red/historisation/internal';
import { checkSubjectKeys, type SubjectKey } from '../access/restriction.js';

/**
 * Carries an erasure into the materialised marts, once history has been changed. Those that read the keys' tables are
 * computed again, and rows whose subject is among the keys are deleted.
 */
export async function eraseFromMarts(tx: Transaction, given: readonly SubjectKey[]): Promise<MartErasure[]> {
  const keys = checkSubjectKeys(given);
  return carryIntoMarts(tx, [...new Set(keys.map(({ table }) => table))], keys);
}
