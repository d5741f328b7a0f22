import type { ExpectedColumns } from '../layout/choose-header.js';
import type { Span } from './cut-line.js';
import type { Grid } from './grid.js';
import { filledSpans, gapsBetween } from './rulers.js';

/** The spans in which any of the lines has text. */
function occupiedSpans(lines: readonly Grid[]): Span[] {
  const occupied = Buffer.alloc(Math.max(0, ...lines.map(({ marks }) => marks.length)), ' ');
  for (const { marks } of lines)
    for (let at = 0; at < marks.length; at++) if (marks.charCodeAt(at) !== 0x20) occupied[at] = 0x78;
  return filledSpans(occupied.toString('latin1'));
}

const textIn = (line: Grid, [from, to]: Span): string => (line.slice(from, to) ?? '').trim();

/** For a file without a header: the gaps that leave exactly `count` columns. Single spaces count only if all do. */
export function gapsOfRows(rows: readonly Grid[], count: number): Span[] | undefined {
  const all = gapsBetween(occupiedSpans(rows));
  return [all, all.filter(([from, to]) => to - from > 1)].find(({ length }) => length === count - 1);
}

/**
 * The gaps between the columns: positions at which the header and all rows are blank. A gap of one position may also be
 * a space that all values of a column happen to have there. The result is `'unclear'` where nothing settles that, and
 * undefined if the lines are not aligned.
 */
export function findGaps(
  header: Grid,
  rows: readonly Grid[],
  expected: ExpectedColumns | undefined,
  isWhole: boolean,
): Span[] | 'unclear' | undefined {
  const spans = occupiedSpans([header, ...rows]);
  const isKnown = (name: string): boolean => expected?.isKnownName(name) ?? false;
  const isNamed = (span: Span): boolean => textIn(header, span) !== '';
  const valuesIn = (span: Span): string[] => rows.map((row) => textIn(row, span)).filter(Boolean);

  /** Whether a line has text in both spans, and more than one space between. */
  const isPadded = (line: Grid, left: Span, right: Span): boolean =>
    line.marks.slice(left[1] - 1, right[0] + 1).includes('  ') &&
    textIn(line, left) !== '' &&
    textIn(line, right) !== '';
  const neighbours = spans.slice(1).map((right, index) => [spans[index] as Span, right] as const);
  const tight = neighbours.filter(([left, right]) => right[0] - left[1] === 1);
  const separatesByOneSpace =
    tight.length === neighbours.length ||
    tight.filter(([left, right]) => [header, ...rows].some((line) => isPadded(line, left, right))).length > 1;

  /** For two spans with names, one position apart. */
  function areOneColumn(left: Span, right: Span): boolean | undefined {
    if (isPadded(header, left, right)) return false;
    if (isKnown(textIn(header, [left[0], right[1]]))) return true;
    if (isKnown(textIn(header, left)) || isKnown(textIn(header, right))) return false;
    if (rows.some((row) => isPadded(row, left, right))) return false;
    const sides = [valuesIn(left), valuesIn(right)];
    // An empty one may be the end of a name, or a column that is filled only further down.
    if (sides.some(({ length }) => length === 0)) return isWhole ? !separatesByOneSpace : undefined;
    const hasNumbers = sides.some((values) => !values.some((value) => /\p{L}/u.test(value)));
    return separatesByOneSpace || hasNumbers ? false : undefined;
  }

  /** Where spans without a name lie between two names, they go with the one that the alignment of the names points to. */
  function edgeBetween(left: Span, right: Span, unnamed: readonly Span[]): number | undefined {
    const isFlush = (at: number): boolean => (header.marks[at] ?? ' ') !== ' ';
    const [leftAligned, rightAligned] = [
      isFlush(left[0]) && isFlush(right[0]),
      isFlush(left[1] - 1) && isFlush(right[1] - 1),
    ];
    return leftAligned === rightAligned ? undefined : leftAligned ? unnamed.length : 0;
  }

  const columns: Span[] = [];
  for (const group of tightGroups(spans)) {
    let [column, unnamed]: [Span | undefined, Span[]] = [undefined, []];
    for (const span of group) {
      if (!isNamed(span)) {
        unnamed.push(span);
        continue;
      }
      if (column && unnamed.length === 0) {
        const isOne = areOneColumn(column, span);
        if (isOne === undefined) return 'unclear';
        if (!isOne) columns.push(column);
        column = isOne ? [column[0], span[1]] : span;
        continue;
      }
      const edge: number | undefined = column ? edgeBetween(column, span, unnamed) : 0;
      if (edge === undefined) return undefined;
      // At the start of a line, such a span may be the number of the row. A date is the first half of a timestamp.
      const [first] = unnamed;
      if (
        first &&
        first === spans[0] &&
        !valuesIn(first).every((value) => /^\d+[-/.]\d+[-/.]\d+$/.test(value))
      )
        return undefined;
      if (column) columns.push([column[0], (unnamed[edge - 1] ?? column)[1]]);
      [column, unnamed] = [[(unnamed[edge] ?? span)[0], span[1]], []];
    }
    // Only the first column may lack a name, as the index of a data frame does.
    if (!column && columns.length > 0) return undefined;
    columns.push([(column ?? (group[0] as Span))[0], (group.at(-1) as Span)[1]]);
  }

  // A line that runs across a gap makes one span of two columns.
  function isBridged(span: Span): boolean {
    const name = textIn(header, span);
    if (!/[ \t]/.test(name) || isKnown(name)) return false;
    if (/ {2}|\t/.test(name) || name.split(' ').every(isKnown)) return true;
    if (!valuesIn(span).some((value) => / {2}|\t/.test(value))) return false;
    const words = filledSpans(header.marks).filter(([from, to]) => from >= span[0] && to <= span[1]);
    const crossing = (at: number): number => rows.filter(({ marks }) => (marks[at] ?? ' ') !== ' ').length;
    return gapsBetween(words).some(([at]) => crossing(at) <= Math.max(2, rows.length / 20));
  }
  return columns.length < 2 || columns.some(isBridged) ? undefined : gapsBetween(columns);
}

/** Groups the spans that are one position apart. */
function tightGroups(spans: readonly Span[]): Span[][] {
  const groups: Span[][] = [];
  for (const [index, span] of spans.entries()) {
    if (spans[index - 1]?.[1] === span[0] - 1) groups.at(-1)?.push(span);
    else groups.push([span]);
  }
  return groups;
}
