import { joinHeaderRows } from './header-rows.js';
import type { LayoutOptions } from './layout-options.js';
import type { TopRow } from './top-row.js';

/** The header is looked for in this many rows. */
export const maxTopRows = 50;

/** The top of a sheet, or of a file as one delimiter would split it. */
export interface Sample {
  readonly rows: readonly TopRow[];
}

export type HeaderChoice<Chosen extends Sample> = Chosen & {
  readonly header: Chosen['rows'][number];
  readonly score: number;
  /** Set if another delimiter fits equally well, or if a row above the header could be a record. */
  readonly ambiguity?: 'delimiter' | 'rows above';
};

/** What the table of a load says about the file. */
export interface ExpectedColumns {
  isKnownName(name: string): boolean;
  /** Set for a new table, which would take any row for its names. */
  readonly knowsNoNames?: boolean;
  /** With `false`, no value is read as a number, so the decimal mark does not matter. */
  readonly readsNumbers?: boolean;
  /** True if the table's column for this field declares its own decimal mark. */
  hasDecimalMark?(name: string): boolean;
}

/** Chooses a sample and its header row: by the table's column names if they are found, else by the rows' widths. */
export function chooseHeader<Each extends Sample>(
  samples: readonly Each[],
  { skipLines, headerRows = 1 }: LayoutOptions,
  expected: ExpectedColumns | undefined,
): HeaderChoice<Each> | undefined {
  const mayHaveTitles = skipLines === undefined;
  if (headerRows > 1) {
    const joined = samples.map((each) => {
      const top = mayHaveTitles
        ? each.rows.findIndex((row) => row.width > 1 && !/^#[ #]/.test(row.cells[0] ?? ''))
        : 0;
      return { ...each, rows: joinHeaderRows(each.rows.slice(Math.max(top, 0)), headerRows, expected) };
    });
    return chooseHeader(joined, { skipLines: 0 }, expected);
  }
  const candidates = mayHaveTitles
    ? samples
    : samples.map((each) => ({ ...each, rows: each.rows.slice(0, 1) }));
  return (expected && chooseByNames(candidates, expected)) ?? chooseByShape(samples, mayHaveTitles);
}

/** The row and delimiter that name the most known columns, the first on a tie. */
export function chooseByNames<Each extends Sample>(
  samples: readonly Each[],
  expected: ExpectedColumns,
): HeaderChoice<Each> | undefined {
  const known = ({ cells }: TopRow): number =>
    new Set(cells.map((cell) => cell.trim()).filter((name) => name !== '' && expected.isKnownName(name)))
      .size;
  const [best] = samples
    .flatMap((sample) => sample.rows.map((header) => ({ ...sample, header, score: known(header) })))
    .sort((left, right) => right.score - left.score || left.header.start - right.header.start);
  if (!best?.score) return undefined;

  // Rows above the header are titles if they are narrower than it. Otherwise they may be records.
  const { rows, header, score } = best;
  const isTitle = (row: TopRow): boolean => row.width < header.width || startsWithHash(row);
  if (rows.every((row) => row.start >= header.start || isTitle(row))) return best;
  // If at most half of its cells are known names, the row is probably a record that has such a value.
  return score * 2 > header.width ? { ...best, ambiguity: 'rows above' } : undefined;
}

/** The delimiter under which the header has several columns and the most rows are as wide as it. */
function chooseByShape<Each extends Sample>(
  samples: readonly Each[],
  mayHaveTitles: boolean,
): HeaderChoice<Each> | undefined {
  const [best, second] = samples
    .flatMap((sample) => {
      const rows = mayHaveTitles ? belowComments(sample.rows) : sample.rows;
      const header = (mayHaveTitles && rowBelowTitles(rows)) || rows[0];
      if (!header) return [];
      const fits = header.cells.length > 1 && !header.broken;
      return { ...sample, header, score: fits ? countRows(sample, header.cells.length) : 0 };
    })
    .sort((left, right) => right.score - left.score || right.header.width - left.header.width);
  if (!best) return undefined;
  const tie = best.score > 0 && best.score === second?.score && best.header.width === second.header.width;
  return tie ? { ...best, ambiguity: 'delimiter' } : best;
}

const startsWithHash = ({ cells }: TopRow): boolean => cells[0]?.startsWith('#') ?? false;

const hasLetter = (cell: string = ''): boolean => /\p{L}/u.test(cell);

/** The header itself may begin with `#`, as in `#id,name` or `# x,y`. */
function belowComments(rows: readonly TopRow[]): readonly TopRow[] {
  const index = rows.findIndex((row) => !startsWithHash(row));
  const [above, first, second] = [rows[index - 1], rows[index], rows[index + 1]];
  if (!first || !above) return rows;
  const isAsWide = (row: TopRow): boolean =>
    row.cells.length === first.cells.length && row.width >= first.width;
  const names = first.cells.slice(0, first.width);
  // A sentence has a space after its comma. And a row of names has words where the next row has numbers.
  const isCommentedHeader =
    first.width > 1 &&
    !first.afterBlank &&
    above.cells.slice(0, above.width).every((cell) => hasLetter(cell) && !cell.startsWith(' ')) &&
    !names.some((_, column) => /^[^\p{L}]*\d[^\p{L}]*$/u.test(second?.cells[column] ?? ''));
  const isComment = (row: TopRow): boolean =>
    /^#(?:[ #]|$)/.test(row.cells[0] ?? '') &&
    (row.cells[0] !== '#' || row.width === 1) &&
    !(row === above && isCommentedHeader);
  const header = rows
    .slice(0, index)
    .findIndex((row) => isAsWide(row) && !(names.every(hasLetter) && isComment(row)));
  return rows.slice(header < 0 ? index : header);
}

export function countRows({ rows }: Sample, cells: number): number {
  return rows.filter((row) => row.cells.length === cells && !row.broken).length;
}

/**
 * The header of a file that begins with titles: the first row of full width, if it has only names and years.
 * A blank line must set the titles apart, or they must be padded to its length.
 */
function rowBelowTitles(rows: readonly TopRow[]): TopRow | undefined {
  const widths = rows.map(({ width }) => width).sort((left, right) => left - right);
  // Titles and empty last values make rows narrower, and a few faulty rows may be wider. So take the upper quartile.
  const usual = widths[Math.floor(widths.length * 0.75)] ?? 0;
  const index = rows.findIndex(({ width }) => width >= Math.max(usual, 2));
  const row = rows[index];
  if (!row || index === rows.length - 1) return undefined;
  const titles = rows.slice(0, index);
  const isPadded = titles.every(({ cells }) => cells.length === row.cells.length);
  const beginsWithTitle = titles[0]?.width === 1 && (row.afterBlank || isPadded);
  // Lines such as `Last updated,2026-03-01` are titles only if they have too few fields to be a header or records.
  const areProperties =
    titles.every(({ cells }) => cells.length < row.cells.length) &&
    rows.slice(1, index + 1).some(({ afterBlank }) => afterBlank);
  const [first, ...others] = row.cells.slice(0, row.width);
  const years = others.filter((cell) => !hasLetter(cell));
  const areYears = years.length !== 1 && years.every((cell) => /^\s*(?:19|20)\d\d\s*$/.test(cell));
  return (beginsWithTitle || areProperties) && hasLetter(first) && areYears ? row : undefined;
}
