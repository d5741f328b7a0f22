import { limits } from '@red/core/internal';
import { type Grid, gridOf, isOwnGrid, type WidthUnit } from './grid.js';

/** Positions from 0, without the end. */
export type Span = readonly [from: number, to: number];

/** How the lines of a file are cut into values. */
export type Columns =
  /** Declared. With `isClosed`, no text may follow the last span. */
  | {
      readonly kind: 'spans';
      readonly spans: readonly Span[];
      readonly isClosed: boolean;
      readonly unit: WidthUnit;
    }
  /** The blank stretches between aligned columns. `units` are those that the file may be aligned in. */
  | { readonly kind: 'gaps'; readonly gaps: readonly Span[]; readonly units: readonly WidthUnit[] }
  /** The positions of the bars that psql and mysql draw. With `isBoxed`, the first and last are the border. */
  | { readonly kind: 'bars'; readonly bars: readonly number[]; readonly isBoxed: boolean }
  | { readonly kind: 'words'; readonly count: number };

export const bar = /[|│┃║]/;
const space = 0x20;

/** The values of a line, without their padding. Undefined if the line does not fit the columns. */
export function cutLine(line: string, columns: Columns): string[] | undefined {
  switch (columns.kind) {
    case 'spans':
      return cutSpans(gridOf(line, columns.unit), columns.spans, columns.isClosed);
    case 'gaps':
      if (isOwnGrid(line, columns.units)) return cutGaps(line, line, columns.gaps);
      return agreed(
        columns.units
          .map((unit) => gridOf(line, unit))
          .map((grid) => cutGaps(grid, grid.marks, columns.gaps)),
      );
    case 'bars':
      return cutBars(line, columns.bars, columns.isBoxed);
    case 'words': {
      const words = wordsOf(line);
      return words.length === columns.count ? words : undefined;
    }
  }
}

/** A word in double quotes may hold spaces. */
export function wordsOf(line: string): string[] {
  const maxWords = limits.columns + 1;
  if (!line.includes('"')) return line.trim().split(/[ \t]+/, maxWords);
  const words: string[] = [];
  for (const [word, quoted] of line.matchAll(/"([^"]*)"(?![^ \t])|[^ \t]+/g))
    if (words.push(quoted ?? word) === maxWords) break;
  return words;
}

/** The one result that all successful readings share. */
function agreed(readings: readonly (string[] | undefined)[]): string[] | undefined {
  const [first, ...others] = readings.filter((each) => each !== undefined);
  return others.every((other) => other.every((value, index) => value === first?.[index])) ? first : undefined;
}

function cutSpans(grid: Grid, spans: readonly Span[], isClosed: boolean): string[] | undefined {
  const values: string[] = [];
  let end = 0;
  for (const span of spans) {
    end = span[1];
    const value = grid.slice(span[0], end);
    if (value === undefined) return undefined;
    values.push(value.trim());
  }
  return isClosed && grid.marks.slice(end).trim() !== '' ? undefined : values;
}

function cutGaps(text: Pick<Grid, 'slice'>, marks: string, gaps: readonly Span[]): string[] | undefined {
  const { length } = marks;
  const values = new Array<string>(gaps.length + 1);
  let start = 0;
  for (let column = 0; column < gaps.length; column++) {
    const gap = gaps[column] as Span;
    const to = Math.min(gap[1], length);
    let at = gap[0];
    while (at < to && marks.charCodeAt(at) === space) at++;
    const isBlank = at >= to;
    const cut = isBlank ? gap[0] : cutWithin(marks, gap);
    if (cut === undefined) return undefined;
    values[column] = (text.slice(start, cut) as string).trim();
    start = isBlank ? gap[1] : cut;
  }
  values[gaps.length] = (text.slice(start, length) as string).trim();
  return values;
}

/** A longer value may reach into a gap. The cut is then where the blank rest of the gap is, if that is beyond doubt. */
function cutWithin(marks: string, [from, to]: Span): number | undefined {
  const isBlank = (at: number): boolean => at >= marks.length || marks.charCodeAt(at) === space;
  const [wide, single]: [number[], number[]] = [[], []];
  for (let at = from; at < to; at++) {
    if (!isBlank(at) || (at > from && isBlank(at - 1))) continue;
    (isBlank(at - 1) || isBlank(at + 1) ? wide : single).push(at);
  }
  if (wide.length > 0) return wide.length === 1 ? wide[0] : undefined;
  // A single space in the middle of the gap may as well be one between two words.
  return single.length === 1 && (single[0] === from || single[0] === to - 1) ? single[0] : undefined;
}

function cutBars(line: string, bars: readonly number[], isBoxed: boolean): string[] | undefined {
  const parts = line.split(bar, bars.length + 2);
  // A value may hold a bar. Then only the positions tell which bars are the separators.
  const found =
    parts.length === bars.length + 1
      ? parts
      : agreed((['display', 'characters'] as const).map((unit) => betweenBars(gridOf(line, unit), bars)));
  const values = found?.map((value) => value.trim());
  if (!isBoxed || !values) return values;
  return values[0] === '' && values.at(-1) === '' ? values.slice(1, -1) : undefined;
}

function betweenBars(grid: Grid, bars: readonly number[]): string[] | undefined {
  if (!bars.every((at) => bar.test(grid.slice(at, at + 1) ?? ''))) return undefined;
  return [-1, ...bars].map((at, index) => grid.slice(at + 1, bars[index] ?? grid.marks.length) ?? '');
}
