import { setImmediate } from 'node:timers/promises';
import { sizes } from './sizes.js';

const busyMilliseconds = 10;

export function* inBatches<Item>(items: readonly Item[], size: number = sizes.batch): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Like `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** Gives a function to await often in a long computation. Now and then it lets the event loop run. */
export function eventLoopPause(): () => Promise<void> | undefined {
  let due = performance.now() + busyMilliseconds;
  return () => {
    if (performance.now() < due) return undefined;
    return setImmediate().then(() => {
      due = performance.now() + busyMilliseconds;
    });
  };
}

/** Works on two batches at a time, so that the database fetches one while the other is being decided. */
export async function overlapping<Batch>(
  batches: Iterable<Batch>,
  work: (batch: Batch) => Promise<void>,
): Promise<void> {
  const remaining = Array.from(batches).values();
  const lane = async (): Promise<void> => {
    for (const batch of remaining) await work(batch);
  };
  const failed = (await Promise.allSettled([lane(), lane()])).find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
