/** Keys and records go to and from storage this many at a time. */
export const batchSize = 5_000;

/** A load hears the database's answers only between turns, and it would stand idle if they were long. */
export const recordsPerTurn = 512;

export function* inBatches<Item>(items: readonly Item[], size: number = batchSize): Generator<Item[]> {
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
