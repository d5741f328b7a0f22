/** A row near the top of a file or sheet. */
export interface TopRow {
  /** Rises from row to row. */
  readonly start: number;
  readonly cells: readonly string[];
  /** The number of cells up to the last one that holds anything. */
  readonly width: number;
  readonly afterBlank: boolean;
  readonly broken?: object | undefined;
}

/** How many rows may hold the header. */
export const topRows = 50;

/** The top of a sheet, or of a file as one delimiter would split it. */
export interface Sample {
  readonly rows: readonly TopRow[];
}

export type Choice<Chosen extends Sample> = Chosen & {
  readonly header: Chosen['rows'][number];
  readonly score: number;
  /** Set where the choice would be a guess. */
  readonly doubt?: 'delimiter' | 'rows above';
};

export interface Expected {
  isKnownName(name: string): boolean;
  /** With `false`, no value is read as a number, so the decimal mark cannot be in doubt. */
  readonly readsNumbers?: boolean;
}

export function chooseHeader<Each extends Sample>(
  samples: readonly Each[],
  mayHaveTitles: boolean,
  expected: Expected | undefined,
): Choice<Each> | undefined {
  const candidates = mayHaveTitles
    ? samples
    : samples.map((each) => ({ ...each, rows: each.rows.slice(0, 1) }));
  return (expected && chooseByNames(candidates, expected)) ?? chooseByShape(samples, mayHaveTitles);
}

/** The row and delimiter that name the most known columns, the first on a tie. */
export function chooseByNames<Each extends Sample>(
  samples: readonly Each[],
  expected: Expected,
): Choice<Each> | undefined {
  const known = ({ cells }: TopRow): number =>
    new Set(cells.map((cell) => cell.trim()).filter((name) => name !== '' && expected.isKnownName(name)))
      .size;
  const [best] = samples
    .flatMap((sample) => sample.rows.map((header) => ({ ...sample, header, score: known(header) })))
    .sort((left, right) => right.score - left.score || left.header.start - right.header.start);
  if (!best?.score) return undefined;

  // A title is narrower than the table. A row that is not may be data.
  const { rows, header, score } = best;
  if (rows.every((row) => row.start >= header.start || row.width < header.width)) return best;
  // Where it names few columns, it is more likely a record with such a value.
  return score * 2 > header.width ? { ...best, doubt: 'rows above' } : undefined;
}

/** The delimiter under which the header has several columns and the most rows are as wide as it. */
function chooseByShape<Each extends Sample>(
  samples: readonly Each[],
  mayHaveTitles: boolean,
): Choice<Each> | undefined {
  const [best, second] = samples
    .flatMap((sample) => {
      const header = (mayHaveTitles && rowBelowTitles(sample.rows)) || sample.rows[0];
      if (!header) return [];
      const fits = header.cells.length > 1 && !header.broken;
      return { ...sample, header, score: fits ? countRows(sample, header.cells.length) : 0 };
    })
    .sort((left, right) => right.score - left.score || right.header.width - left.header.width);
  if (!best) return undefined;
  const tie = best.score > 0 && best.score === second?.score && best.header.width === second.header.width;
  return tie ? { ...best, doubt: 'delimiter' } : best;
}

export function countRows({ rows }: Sample, cells: number): number {
  return rows.filter((row) => row.cells.length === cells && !row.broken).length;
}

/** The first row of full width, if it reads like names and blank or padded rows set it off from narrower ones. */
function rowBelowTitles(rows: readonly TopRow[]): TopRow | undefined {
  const widths = rows.map(({ width }) => width).sort((left, right) => left - right);
  // Titles and empty last values make rows narrower, and a few ragged ones may be wider.
  const usual = widths[Math.floor(widths.length * 0.75)] ?? 0;
  const index = rows.findIndex(({ width }) => width >= Math.max(usual, 2));
  const row = rows[index];
  if (!row || index === rows.length - 1) return undefined;
  const titles = rows.slice(0, index);
  const setOff = row.afterBlank || titles.every(({ cells }) => cells.length === row.cells.length);
  const named = row.cells.slice(0, row.width).every((cell) => /\p{L}/u.test(cell));
  return setOff && named && titles[0]?.width === 1 ? row : undefined;
}
