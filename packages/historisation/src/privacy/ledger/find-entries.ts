import type { Transaction } from '@red/core';
import { lookupEncodedKeys } from '@red/surrogate-keys';
import { groupBy } from '../../model/batches.js';
import { isSubject } from '../../model/privacy/ledger-entries.js';
import type { ErasedKey } from '../../model/records/privacy-records.js';
import { keyDomainOf } from '../../model/table/stored-table.js';
import type { LedgerStore } from '../../store/ports/privacy-stores.js';
import { storageOf } from '../../store/storage-of.js';

type Ledger = Pick<LedgerStore, 'find'>;

/** The ledger entries of these keys, by `bsk`. */
export async function entriesByBsk(
  ledger: Ledger,
  table: string,
  bsks: readonly (number | undefined)[],
): Promise<Map<number | undefined, ErasedKey[]>> {
  const known = bsks.filter((bsk) => bsk !== undefined);
  return groupBy(await ledger.find(table, known), ({ bsk }) => bsk);
}

/** The ledger entries of each of these encoded keys that has any. */
export async function findEntries(
  tx: Transaction,
  ledger: Ledger,
  table: string,
  keys: Iterable<string | undefined>,
): Promise<Map<string, ErasedKey[]>> {
  const distinct = [...new Set(keys)].filter((key) => key !== undefined);
  const found = new Map<string, ErasedKey[]>();
  if (distinct.length === 0) return found;
  const bsks = await lookupEncodedKeys(tx, keyDomainOf(table), distinct);
  const byBsk = await entriesByBsk(ledger, table, bsks);
  for (const [index, key] of distinct.entries()) {
    const own = byBsk.get(bsks[index]);
    if (own) found.set(key, own);
  }
  return found;
}

/** The ledger entry of each of these encoded keys that is an erased subject. */
export async function findErasedSubjects(
  tx: Transaction,
  table: string,
  keys: Iterable<string>,
): Promise<Map<string, ErasedKey>> {
  const found = await findEntries(tx, storageOf(tx).ledger, table, keys);
  return new Map(
    [...found].flatMap(([key, entries]) => entries.filter(isSubject).map((entry) => [key, entry] as const)),
  );
}
