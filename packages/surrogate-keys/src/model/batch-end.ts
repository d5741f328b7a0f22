const batchCharacters = 4_000_000;

/** A key, a UID or a mapping. */
export type BatchItem = string | number | readonly [string, number];

/** Where the batch that begins at `start` ends, so that its statements are of bounded size. */
export function batchEnd(items: readonly BatchItem[], start: number, maxItems: number): number {
  const limit = Math.min(items.length, start + maxItems);
  let end = start;
  for (let characters = 0; end < limit && characters < batchCharacters; end++) {
    const item = items[end] as BatchItem;
    if (typeof item !== 'number') characters += (typeof item === 'string' ? item : item[0]).length;
  }
  return end;
}
