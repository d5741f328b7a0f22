import type { SourceTable } from './source-table.js';

/** A column as the WAL describes it: without its number. */
export interface LoggedColumn {
  readonly name: string;
  readonly typeOid: number;
  readonly inKey: boolean;
}

/** A table's columns within a transaction. */
export interface Description {
  readonly transaction: number;
  /** The table that was described just before it. For a partition, that is the table which it is published as. */
  readonly follows?: number | undefined;
  readonly columns: readonly LoggedColumn[];
}

interface Alignment {
  readonly score: number;
  readonly numbers: readonly number[];
}

const impossible = -1000;

/**
 * Finds the number of each column that the WAL lists, which tells a rename from a drop and an add. The list is in order
 * of number, and from a time between `before` and `now`. Of all ways to number it, this takes the one that fits the
 * names and types at both ends best. `now` is unset if the table has been dropped.
 */
export function alignColumns(
  logged: readonly LoggedColumn[],
  before: SourceTable,
  now: SourceTable | undefined,
): readonly number[] {
  const [was, is] = [before, now].map(
    (table) => new Map(table?.columns.map((column) => [column.number, column])),
  );
  const lastNumber = Math.max(now?.lastColumn ?? 0, before.lastColumn + logged.length);
  /** For each count, the best way to number the first `count` logged columns with the numbers so far. */
  let best: (Alignment | undefined)[] = [{ score: 0, numbers: [] }];

  for (let number = 1; number <= lastNumber; number++) {
    const ends = [was?.get(number), is?.get(number)];
    const [old, present] = ends;
    if ((number <= before.lastColumn && !old) || (present ?? old)?.isGenerated) continue;
    // Where no name tells, a column goes on, so that one which is excluded or protected stays so.
    const fit = ({ name, typeOid }: LoggedColumn): number =>
      (ends.some((end) => end?.name === name) ? 4 : 0) +
      (old ? 2 : 0) +
      (ends.some((end) => end?.typeOid === typeOid) ? 1 : 0);
    const earlier = best;
    best = Array.from({ length: logged.length + 1 }, (_, count) => {
      const [without, shorter] = [earlier[count], earlier[count - 1]];
      // A column that is still there cannot have been dropped. It can only have been added after all logged ones.
      const penalty = present && !old?.isGenerated && (old || count < logged.length) ? impossible : 0;
      const skipped = without && { ...without, score: without.score + penalty };
      if (!shorter) return skipped;
      const score = shorter.score + fit(logged[count - 1] as LoggedColumn);
      return skipped && skipped.score >= score ? skipped : { score, numbers: [...shorter.numbers, number] };
    });
  }
  return (best[logged.length] as Alignment).numbers;
}
