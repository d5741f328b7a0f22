import type { MemoryTransaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { keyDomainOf } from '../../model/table/stored-table.js';
import type { Keys } from '../ports/history-store.js';

export async function numbersOf(
  tx: MemoryTransaction,
  table: string,
  keys: Keys,
): Promise<readonly number[]> {
  if (typeof keys !== 'string') return keys;
  return (await lookupEncodedKeys(tx, keyDomainOf(table), [keys])).filter((bsk) => bsk !== undefined);
}
