import type { Transaction } from '@red/core';
import { checkInput } from '@red/core/internal';
import { storageOf } from '@red/historisation/internal';
import { z } from 'zod';

/** A person, as a table and the surrogate key of their row in it. */
export interface SubjectKey {
  readonly table: string;
  readonly bsk: number;
}

export function checkSubjectKeys(keys: readonly SubjectKey[]): SubjectKey[] {
  return checkInput(z.array(z.object({ table: z.string().min(1), bsk: z.int() })), keys, 'The keys');
}

/**
 * Hides these keys from every reader, or shows them again: in PSV, in `readAs`, and in marts whose subject is their
 * table. Migrate `securityFormat` before the transaction.
 */
export async function setRestriction(
  tx: Transaction,
  keys: readonly SubjectKey[],
  restricted: boolean,
): Promise<void> {
  await storageOf(tx).restriction.setHidden(checkSubjectKeys(keys), restricted);
}

/** The `bsk` of a table's restricted keys, in rising order. */
export function restrictedKeys(tx: Transaction, table: string): Promise<number[]> {
  return storageOf(tx).restriction.hidden(table);
}
