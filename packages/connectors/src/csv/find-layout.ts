import { afterLineEnd, checkedLines, countLineEnds, lineEnd, notUtf8 } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import { checkNames, headerNames } from '../layout/check-header.js';
import {
  chooseHeader,
  countRows,
  type ExpectedColumns,
  maxTopRows,
  type Sample,
} from '../layout/choose-header.js';
import type { TopRow } from '../layout/top-row.js';
import { lastLeadingComment } from './comment-lines.js';
import type { CsvOptions } from './csv-options.js';
import { brokenQuote } from './quoted-field.js';
import { type BrokenQuote, RecordScanner } from './record-scanner.js';
import { type Dialect, splitRecord } from './split-record.js';

/** How a file is laid out, and the position and line at which its records begin. */
interface Layout {
  readonly header: readonly string[];
  readonly dialect: Dialect;
  readonly start: number;
  readonly line: number;
}

const byteOrderMarks = /^(?:\xef\xbb\xbf)*/;
/** Excel's first line that declares the delimiter, such as `sep=;`. */
const separatorLine = /^("?)sep=([^"\r\n \x80-\xff])\1[,;\t]*(?![^\r\n])/i;
/** In the RDB files of the USGS, the line under the header gives each column's width and type. */
const rdbTypesLine = /^\d*[snd](?:\t\d*[snd])+$/i;

/** Finds the delimiter and the header. Undefined if the chunk ends before the header does. */
export function findLayout(
  chunk: Chunk,
  options: CsvOptions,
  expected?: ExpectedColumns,
): Layout | undefined {
  const { fileName, skipLines, nullMarker, shortRows, quote, comment, headerRows = 1 } = options;
  // A quote that escapes itself is a doubled quote, which needs no option.
  const quoting = { quote, escape: options.escape === (quote ?? '"') ? undefined : options.escape };
  const text = checkedLines(chunk, fileName, 1);
  const lineAt = (position: number): number => 1 + countLineEnds(text.slice(0, position));

  let start = byteOrderMarks.exec(text)?.[0].length ?? 0;
  // UTF-16 without a byte order mark can be valid UTF-8, but is full of NULs.
  if (!options.header && text.slice(0, lineEnd(text, 0)).includes('\0')) throw notUtf8({ fileName, line: 1 });
  const declared = separatorLine.exec(text.slice(start))?.[2];
  for (let left = Math.max(skipLines ?? 0, declared ? 1 : 0); left > 0 && start < text.length; left--) {
    start = afterLineEnd(text, lineEnd(text, start));
  }
  if (skipLines === undefined && comment === undefined && !options.header)
    start = lastLeadingComment(text, start);

  const samples = [...(options.delimiter ?? declared ?? ',;\t|')].map((delimiter) => {
    const scanner = new RecordScanner({ ...quoting, delimiter }, comment);
    return { scanner, rows: readTopRows(chunk.bytes, text, start, scanner) };
  });
  const isEmpty = samples.some(({ rows }) => rows.length === 0);
  // A comment may be followed by more, and a header by its other rows.
  const mayGoOn = samples.some(
    ({ rows }) => rows.length < headerRows || rows.every(({ cells }) => cells[0]?.startsWith('# ')),
  );
  if (mayGoOn && !chunk.last) return undefined;

  const choice = isEmpty || options.header ? undefined : chooseHeader(samples, options, expected);
  if (!choice) {
    const header = options.header ?? [];
    const width = header.length;
    // The first rows may all be short. Then the delimiter that splits them counts.
    const countSplit = ({ rows }: Sample): number =>
      shortRows ? rows.filter(({ cells }) => cells.length > 1 && cells.length <= width).length : 0;
    const [best] = samples.sort(
      (left, right) =>
        countSplit(right) - countSplit(left) || countRows(right, width) - countRows(left, width),
    );
    const dialect = {
      delimiter: best?.scanner.delimiter ?? ',',
      ...quoting,
      nullMarker,
      shortRows,
      width,
      padding: 0,
    };
    checkNames(header, { fileName }, expected);
    if (width === 0) start = text.length;
    return { header, dialect, start, line: lineAt(start) };
  }

  const { cells, width, broken, end } = choice.header;
  const location = { fileName, line: lineAt(choice.header.start) };
  if (broken?.unclosed && !chunk.last) return undefined;
  if (broken) throw brokenQuote({ ...location, column: broken.column }, broken.unclosed);

  const header = headerNames(choice, location, expected, options);
  const { delimiter } = choice.scanner;
  const spaced =
    width > 1 &&
    text.slice(choice.header.start, end).split(`${delimiter} `).length > (width - 1) * headerRows;
  start = afterLineEnd(text, end);
  if (/^(?:\xef\xbb\xbf)?#/.test(text)) {
    if (start >= text.length && !chunk.last) return undefined;
    const below = text.slice(start, lineEnd(text, start));
    if (/\d/.test(below) && rdbTypesLine.test(below)) start = afterLineEnd(text, start + below.length);
  }
  const dialect = {
    delimiter,
    ...quoting,
    nullMarker,
    shortRows,
    spaced,
    width,
    padding: cells.length - width,
  };
  return { header, dialect, start, line: lineAt(start) };
}

/** A row near the top of a file, as one delimiter would split it. */
interface CsvTopRow extends TopRow {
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
      : splitRecord(record, { ...scanner.quoting, width: sheetColumns, padding: 0 }).map(
          (cell) => cell ?? '',
        );
    const width = cells.findLastIndex((cell) => cell.trim() !== '') + 1;
    if (width > 0) rows.push({ start, end, cells, width, afterBlank: start > next, broken });
    next = afterLineEnd(text, end);
  }
  return rows;
}
