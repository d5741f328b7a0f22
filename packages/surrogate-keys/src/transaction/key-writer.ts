import type { Transaction } from '@red/core';
import pLimit from 'p-limit';
import { lockKeyMap } from './open-key-map.js';

/** Resolves keys inside the caller's transaction. The mappings are committed or rolled back with it. */
export interface KeyWriter {
  /** Takes keys made by `encodeFields`, which may repeat. New ones are numbered in the order given. */
  resolve(keys: readonly string[]): Promise<number[]>;
  /** Call it before the commit. Afterwards another writer may be opened in the same transaction. */
  finish(): Promise<void>;
}

/** Opens a key writer. It waits for the domain's lock, which is then held until the transaction ends. */
export async function openKeyWriter(tx: Transaction, domain: string): Promise<KeyWriter> {
  const map = await lockKeyMap(tx, domain);
  // Calls run one after another. Two at the same time would both treat the same key as new.
  const inTurn = pLimit(1);
  return { resolve: (keys) => inTurn(map.resolve, keys), finish: () => inTurn(map.finish) };
}
