import { bar, type Columns, type Span } from './cut-line.js';
import type { WidthUnit } from './grid.js';

/** A line that is only drawn, such as `---- ----` or `+----+----+`. */
export function isRuler(line: string): boolean {
  return /^[\s\-=+|:\u2500-\u257f]+$/.test(line) && /[-=─━═]{2}/.test(line);
}

/** The spans of a line that are not blank. */
export function filledSpans(marks: string): Span[] {
  return Array.from(marks.matchAll(/[^ ]+/g), ({ index, 0: { length } }): Span => [index, index + length]);
}

export function gapsBetween(spans: readonly Span[]): Span[] {
  return spans.slice(1).map(([from], index): Span => [(spans[index] as Span)[1], from]);
}

/** The columns that a ruler shows for the line above it, if it shows several. */
export function ruledColumns(
  ruler: string,
  header: string,
  units: readonly WidthUnit[],
): Columns | undefined {
  const bars = Array.from(ruler.matchAll(/[^\s\-=:─━═]/g), ({ index }) => index);
  if (bars.length > 0) {
    const isBoxed = bars.length > 1 && bars[0] === ruler.search(/\S/);
    return bar.test(header) ? { kind: 'bars', bars, isBoxed } : undefined;
  }
  const gaps = gapsBetween(filledSpans(ruler));
  return gaps.length > 0 ? { kind: 'gaps', gaps, units } : undefined;
}

const rowCount =
  /^\s*(?:\((\d+) (?:rows?|row\(s\))(?: affected)?\)|(\d+) rows? (?:in set\b.*|selected\.))\s*$/i;

/** The number in a line such as `(3 rows)`, with which psql, SQL Server, mysql and SQL*Plus end a table. */
export function statedRows(line: string): number | undefined {
  const found = rowCount.exec(line);
  return found ? Number(found[1] ?? found[2]) : undefined;
}

export const isCompletionTime = (line: string): boolean =>
  /^(?:Completion time: \d|Time: [\d.]+ ms)/.test(line);
