import { type TopRow, topRows } from '../tables/choose-header.js';
import type { Break, Grammar } from './grammar.js';
import { afterLineEnd, lineEnd } from './lines.js';
import { splitRecord } from './split-record.js';

/** A row near the top of a file, as one delimiter would split it. */
export interface EarlyRow extends TopRow {
  readonly end: number;
  /** A row with a broken quote is taken to be one line: it may be a title, or have another delimiter. */
  readonly broken: Break | undefined;
}

/** The width to which a spreadsheet may pad its rows. */
const sheetColumns = 16_384;

/** The first rows that are not blank. `text` has one character for each of `bytes`. */
export function earlyRows(
  bytes: Buffer,
  text: string,
  from: number,
  grammar: Grammar,
  maxRows: number = topRows,
): EarlyRow[] {
  const { delimiter } = grammar;
  const rows: EarlyRow[] = [];
  for (let next = from; next < text.length && rows.length < maxRows; ) {
    const start = grammar.afterBlankLines(text, next);
    const found = grammar.recordEnd(text, start);
    const [end, broken] = typeof found === 'number' ? [found] : [lineEnd(text, start), found];
    const record = bytes.toString('utf8', start, end);
    const cells = broken
      ? record.split(delimiter, sheetColumns)
      : splitRecord(record, { delimiter, width: sheetColumns, padding: 0 }).map((cell) => cell ?? '');
    const width = cells.findLastIndex((cell) => cell.trim() !== '') + 1;
    if (width > 0) rows.push({ start, end, cells, width, afterBlank: start > next, broken });
    next = afterLineEnd(text, end);
  }
  return rows;
}
