import type { MemoryTransaction } from './database.js';

/** Sets an entry, or deletes it for `undefined`, and restores the old value if the transaction fails. */
export function undoablePut<Key, Value>(
  tx: MemoryTransaction,
  map: Map<Key, Value>,
  key: Key,
  value: Value | undefined,
): void {
  const write = (next: Value | undefined): unknown =>
    next === undefined ? map.delete(key) : map.set(key, next);
  const old = map.get(key);
  tx.onRollback(() => write(old));
  write(value);
}

/** Appends an item, and removes it again if the transaction fails. */
export function undoablePush<Item>(tx: MemoryTransaction, list: Item[], item: Item): void {
  tx.onRollback(() => list.pop());
  list.push(item);
}
