import { type Database, transact } from '@red/core';
import { fillGaps } from '../model/fill-gaps.js';
import { openKeyWriter } from '../transaction/key-writer.js';
import { readKeyMap } from '../transaction/open-key-map.js';
import type { BulkOptions } from './bulk-options.js';
import { workInBatches } from './work-in-batches.js';

type Found = (number | undefined)[];

export function findUids(
  db: Database,
  domain: string,
  keys: readonly string[],
  options: BulkOptions,
  stopAfter?: (found: Found) => boolean,
): Promise<Found> {
  const find = (batch: string[]): Promise<Found> =>
    readKeyMap(db, domain, (map) => map.uidsOf(batch), options.signal);
  return workInBatches('lookup', keys, find, options, stopAfter);
}

/** One transaction, so the UIDs are committed before anybody sees them. Some keys may turn out to be known. */
export function createUids(
  db: Database,
  domain: string,
  keys: readonly string[],
  options: BulkOptions,
): Promise<number[]> {
  return transact(
    db,
    async (tx) => {
      const writer = await openKeyWriter(tx, domain);
      const uids = await workInBatches('write', keys, writer.resolve, options);
      await writer.finish();
      return uids;
    },
    { signal: options.signal, restartable: true },
  );
}

/**
 * Looks keys up without the lock, and creates the missing ones. The lookup stops at the first batch that is mostly
 * new, because the writer checks all remaining keys again anyway.
 */
export async function resolveKeys(
  db: Database,
  domain: string,
  keys: readonly string[],
  options: BulkOptions,
): Promise<number[]> {
  const mostlyNew = (uids: Found): boolean =>
    uids.filter((uid) => uid === undefined).length > uids.length / 2;
  const found = await findUids(db, domain, keys, options, mostlyNew);
  return fillGaps(keys, found, (missing) => createUids(db, domain, missing, options));
}
