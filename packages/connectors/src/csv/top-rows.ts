import { afterLineEnd, lineEnd } from '../files/lines.js';
import { maxTopRows, type TopRow } from '../layout/choose-header.js';
import type { BrokenQuote, RecordScanner } from './record-scanner.js';
import { splitRecord } from './split-record.js';

/** A row near the top of a file, as one delimiter would split it. */
export interface CsvTopRow extends TopRow {
  readonly end: number;
  /** A row with a broken quote ends with its line. It is no error yet: it may be a title, or have another delimiter. */
  readonly broken: BrokenQuote | undefined;
}

/** A spreadsheet may pad its rows with empty cells up to this width. */
const sheetColumns = 16_384;

/** The first rows that are not blank. `text` is `bytes` decoded as Latin-1. */
export function readTopRows(
  bytes: Buffer,
  text: string,
  from: number,
  scanner: RecordScanner,
  maxRows: number = maxTopRows,
): CsvTopRow[] {
  const { delimiter } = scanner;
  const rows: CsvTopRow[] = [];
  for (let next = from; next < text.length && rows.length < maxRows; ) {
    const start = scanner.afterBlankLines(text, next);
    const found = scanner.recordEnd(text, start);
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
