/** Fills the gaps in `found`, which may be shorter than `keys`, with the answers of `ask`. */
export async function fillGaps<Answer extends number | undefined>(
  keys: readonly string[],
  found: readonly (number | undefined)[],
  ask: (missing: string[]) => Promise<Answer[]>,
): Promise<(number | Answer)[]> {
  const missing = keys.filter((_, index) => found[index] === undefined);
  const answers = missing.length > 0 ? await ask(missing) : [];
  let next = 0;
  return keys.map((_, index) => found[index] ?? (answers[next++] as Answer));
}
