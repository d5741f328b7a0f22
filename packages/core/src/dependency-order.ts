/**
 * Sorts items topologically: each comes after those that it depends on, and otherwise they keep their order. The map
 * also gives each item's depth, which is 0 for an item without dependencies.
 *
 * `cycleError` gets a path such as `[a, b, a]`, in which each item depends on the next.
 */
export function dependencyOrder<Item>(
  items: Iterable<Item>,
  dependenciesOf: (item: Item) => readonly Item[],
  cycleError: (cycle: readonly Item[]) => Error,
): Map<Item, number> {
  const depths = new Map<Item, number>();
  function visit(item: Item, path: readonly Item[]): number {
    if (path.includes(item)) throw cycleError([...path.slice(path.indexOf(item)), item]);
    const depth =
      depths.get(item) ??
      Math.max(0, ...dependenciesOf(item).map((each) => 1 + visit(each, [...path, item])));
    depths.set(item, depth);
    return depth;
  }
  for (const item of items) visit(item, []);
  return depths;
}
