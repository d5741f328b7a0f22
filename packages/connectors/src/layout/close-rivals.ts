/**
 * The sheet, entry or element that names the most columns of a table, and after it those that name over half as many.
 * They may be other parts of the same table. Empty if none names a column.
 */
export function closeRivals<Each>(candidates: readonly Each[], scoreOf: (each: Each) => number): Each[] {
  const scored = candidates
    .map((each) => ({ each, score: scoreOf(each) }))
    .sort((left, right) => right.score - left.score);
  const best = scored[0]?.score ?? 0;
  return scored.filter(({ score }) => score * 2 > best).map(({ each }) => each);
}
