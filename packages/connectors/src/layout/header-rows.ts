import { foldName } from '@red/core/internal';
import type { TopRow } from './top-row.js';

/** The names that the table of a load knows. */
interface KnownNames {
  isKnownName(name: string): boolean;
}

/**
 * Makes one row of the first `count`. The names above each other are joined, as in `Votes first`. Where the table
 * knows only one of those names, that is taken.
 */
export function joinHeaderRows<Row extends TopRow>(
  rows: readonly Row[],
  count: number,
  expected: KnownNames | undefined,
): Row[] {
  const top = rows.slice(0, count);
  const [first, last] = [top[0], top.at(-1)];
  if (!first || !last) return [];
  const width = Math.max(...top.map((row) => row.width));
  const length = Math.max(...top.map(({ cells }) => cells.length));
  let above: string[] = [];
  const cells = Array.from({ length }, (_, column) => {
    const own = top.map((row) => row.cells[column]?.trim().replace(/\s+/g, ' ') ?? '');
    const highest = own.findIndex((cell) => cell !== '');
    // A name spans the empty cells to its right, as far as there are names below those.
    above = own.map((cell, level) => (level < highest ? (above[level] ?? '') : cell));
    const parts = [...new Set(above.filter(Boolean))];
    const names = [parts.join(' '), ...parts.toReversed()];
    return names.find((name) => name !== '' && expected?.isKnownName(name)) ?? parts.join(' ');
  });
  const broken = top.find((row) => row.broken)?.broken;
  const { start, afterBlank } = first;
  return [{ ...last, start, afterBlank, cells, width, broken }, ...rows.slice(count)];
}

/** Whether the row below the header, or the one above, seems to be a part of it. */
export function spansRows(
  rows: readonly TopRow[],
  header: TopRow,
  expected: KnownNames | undefined,
): boolean {
  const index = rows.findIndex(({ start }) => start === header.start);
  const [above, below, next] = [rows[index - 1], rows[index + 1], rows[index + 2]];
  const startsBelowName =
    above && expected?.isKnownName(above.cells[0]?.trim() || '\0') && !header.afterBlank;
  return Boolean(
    (above && (continues(above, header, below) || (startsBelowName && !header.cells[0]?.trim()))) ||
      (below && (continues(header, below, next) || givesUnits(below, next))),
  );
}

/** True for a row such as `,kg,EUR`, which has no first value, and words only where the next row has numbers. */
function givesUnits({ cells, afterBlank }: TopRow, record: TopRow | undefined): boolean {
  const isNumber = (cell: string = ''): boolean => /^\s*[(+-]?\d/.test(cell);
  const fits = (cell: string, at: number): boolean =>
    !cell.trim() || (!isNumber(cell) && isNumber(record?.cells[at]));
  return !afterBlank && !cells[0]?.trim() && Boolean(record?.cells[0]?.trim()) && cells.every(fits);
}

/** True for `id,Votes,` above `,first,second`: the lower row has no key, and names the columns that the upper does not. */
function continues(upper: TopRow, lower: TopRow, record: TopRow | undefined): boolean {
  const [top, bottom] = [upper, lower].map(({ cells }) => cells.map(foldName)) as [string[], string[]];
  if (upper.width < 2 || lower.afterBlank || !record?.cells[0]?.trim() || !top[0]) return false;
  if (bottom[0] !== '' && bottom[0] !== top[0]) return false;
  const isName = (cell: string): boolean => /\p{L}|^(?:19|20)\d\d$/u.test(cell);
  const unnamed = bottom.slice(0, lower.width).filter((_, at) => !top[at] || top[at] === top[at - 1]);
  const isRepeat = bottom.every((cell, at) => cell === top[at]);
  return !isRepeat && unnamed.some(isName) && bottom.every((cell) => cell === '' || isName(cell));
}
