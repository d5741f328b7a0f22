import type { ExpectedColumns } from '../layout/choose-header.js';
import { type Columns, cutLine, type Span, wordsOf } from './cut-line.js';
import { findGaps, gapsOfRows } from './find-gaps.js';
import type { FixedWidthOptions } from './fixed-width-options.js';
import { gridOf, isPlain, type WidthUnit, widthUnits } from './grid.js';
import { ruledColumns } from './rulers.js';

/** The top of a table. `header` is unset if the options name the columns. */
export interface TableSample {
  readonly header: string | undefined;
  readonly ruler: string | undefined;
  readonly rows: readonly string[];
  /** True if the table has no other rows. */
  readonly isWhole: boolean;
}

const widthOf = (gaps: readonly Span[]): number => gaps.reduce((sum, [from, to]) => sum + to - from, 0);

export function declaredColumns({
  widths,
  positions,
  widthUnit: unit = 'characters',
}: FixedWidthOptions): Columns | undefined {
  if (positions) {
    const spans = Object.values(positions).map(([first, last]): Span => [first - 1, last]);
    return { kind: 'spans', spans, isClosed: false, unit };
  }
  let end = 0;
  const spans = widths?.map((width): Span => {
    end += width;
    return [end - width, end];
  });
  return spans && { kind: 'spans', spans, isClosed: true, unit };
}

/** The columns that the options declare, or the only ones that fit every line of the sample. */
export function findColumns(
  { header, ruler, rows, isWhole }: TableSample,
  options: FixedWidthOptions,
  expected: ExpectedColumns | undefined,
): Columns | undefined {
  const declared = declaredColumns(options);
  if (declared) return declared;
  const words: Columns = { kind: 'words', count: options.header?.length ?? wordsOf(header ?? '').length };
  if (options.spaceSeparated) return words;

  const lines = header === undefined ? rows : [header, ...rows];
  const readingBy = (columns: Columns): string | undefined => {
    const cut = lines.map((line) => cutLine(line, columns));
    return cut.includes(undefined) ? undefined : JSON.stringify(cut);
  };
  const units = options.widthUnit ? [options.widthUnit] : widthUnits;
  /** Keeps the units in which the sample is aligned, if all of them read it alike. */
  function inUnits(gapsIn: (unit: WidthUnit) => readonly Span[] | undefined): Columns | undefined {
    if (lines.every(isPlain)) {
      const gaps = gapsIn('characters');
      return gaps && { kind: 'gaps', gaps, units };
    }
    const found = units.flatMap((unit) => {
      const gaps = gapsIn(unit);
      const reading = gaps && readingBy({ kind: 'gaps', gaps, units: [unit] });
      return gaps && reading ? { unit, gaps, reading } : [];
    });
    const most = Math.max(...found.map(({ gaps }) => gaps.length));
    // In a wrong unit the lines shift against each other, which narrows the gaps.
    const fitting = found.filter(({ gaps }) => gaps.length === most);
    const widest = Math.max(...fitting.map(({ gaps }) => widthOf(gaps)));
    const [best, ...others] = fitting.filter(({ gaps }) => widthOf(gaps) === widest);
    if (!best || others.some(({ reading }) => reading !== best.reading)) return undefined;
    const alike = others.filter(
      ({ unit }) => readingBy({ kind: 'gaps', gaps: best.gaps, units: [unit] }) === best.reading,
    );
    return { kind: 'gaps', gaps: best.gaps, units: [best, ...alike].map(({ unit }) => unit) };
  }

  const ruled = ruler === undefined ? undefined : ruledColumns(ruler, lines[0] ?? '', units);
  if (ruled) {
    const columns = ruled.kind === 'gaps' ? inUnits(() => ruled.gaps) : ruled;
    return columns && readingBy(columns) ? columns : undefined;
  }

  let isUnclear = false;
  const aligned = inUnits((unit) => {
    const grids = rows.map((row) => gridOf(row, unit));
    if (header === undefined) return gapsOfRows(grids, words.count);
    const gaps = findGaps(gridOf(header, unit), grids, expected, isWhole);
    isUnclear ||= gaps === 'unclear';
    return gaps === 'unclear' ? undefined : gaps;
  });
  const asWords = words.count > 1 && !isUnclear ? readingBy(words) : undefined;
  if (!aligned || !asWords) return aligned ?? (asWords ? words : undefined);
  if (asWords === readingBy(aligned)) return aligned;
  if (rows.some((row) => row.trimStart().startsWith('"') || row.includes(' "'))) return words;

  // Both readings fit, as with `first name` over values that all have two words. Only the table's names can decide.
  const names = cutLine(header ?? '', aligned) ?? [];
  const phrases = names.filter((name) => name.includes(' '));
  if (phrases.length === 0) return undefined;
  if (phrases.every((name) => expected?.isKnownName(name))) return aligned;
  return phrases.every((name) => wordsOf(name).every((word) => expected?.isKnownName(word)))
    ? words
    : undefined;
}
