import type { Transaction } from '@red/core';
import { lockKeyMap } from './open-key-map.js';

/** Resolves keys inside the caller's transaction. The mappings stand or fall with it. */
export interface KeyWriter {
  /** Takes keys made by `encodeFields`, which may repeat. New ones are numbered in the order given. */
  resolve(keys: readonly string[]): Promise<number[]>;
  /** Call it before the commit. Afterwards another writer may be opened in the same transaction. */
  finish(): Promise<void>;
}

/** Waits for the domain's lock, which is then held until the transaction ends. */
export async function openKeyWriter(tx: Transaction, domain: string): Promise<KeyWriter> {
  const map = await lockKeyMap(tx, domain);
  let previous: Promise<unknown> = Promise.resolve();

  // Overlapping calls would each take the same key for new.
  function inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = previous.then(work);
    previous = result.catch(() => {});
    return result;
  }

  return {
    resolve: (keys) => inTurn(() => map.resolve(keys)),
    finish: () => inTurn(() => map.finish()),
  };
}
