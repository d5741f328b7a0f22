import { afterLineEnd, checkUtf8, countLineEnds, lineEnd, notUtf8, wholeLines } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import { checkNames, headerNames } from '../layout/check-header.js';
import { chooseHeader, countRows, type ExpectedColumns } from '../layout/choose-header.js';
import type { CsvOptions } from './csv-options.js';
import { brokenQuote } from './quoted-field.js';
import { RecordScanner } from './record-scanner.js';
import type { Dialect } from './split-record.js';
import { readTopRows } from './top-rows.js';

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

/** Finds the delimiter and the header. Undefined if the chunk ends before the header does. */
export function findLayout(
  chunk: Chunk,
  options: CsvOptions,
  expected?: ExpectedColumns,
): Layout | undefined {
  const { fileName, skipLines, nullMarker } = options;
  const text = wholeLines(chunk);
  const lineAt = (position: number): number => 1 + countLineEnds(text.slice(0, position));
  checkUtf8(chunk.bytes, text, fileName, 1);

  let start = byteOrderMarks.exec(text)?.[0].length ?? 0;
  // UTF-16 without a byte order mark can be valid UTF-8, but is full of NULs.
  if (!options.header && text.slice(0, lineEnd(text, 0)).includes('\0')) throw notUtf8({ fileName, line: 1 });
  const declared = separatorLine.exec(text.slice(start))?.[2];
  for (let left = Math.max(skipLines ?? 0, declared ? 1 : 0); left > 0 && start < text.length; left--) {
    start = afterLineEnd(text, lineEnd(text, start));
  }

  const samples = [...(options.delimiter ?? declared ?? ',;\t|')].map((delimiter) => {
    const scanner = new RecordScanner(delimiter);
    return { scanner, rows: readTopRows(chunk.bytes, text, start, scanner) };
  });
  const isEmpty = samples.some(({ rows }) => rows.length === 0);
  if (isEmpty && !chunk.last) return undefined;

  const choice =
    isEmpty || options.header ? undefined : chooseHeader(samples, skipLines === undefined, expected);
  if (!choice) {
    const header = options.header ?? [];
    const width = header.length;
    const [best] = samples.sort((left, right) => countRows(right, width) - countRows(left, width));
    const dialect = { delimiter: best?.scanner.delimiter ?? ',', nullMarker, width, padding: 0 };
    checkNames(header, { fileName }, expected);
    if (width === 0) start = text.length;
    return { header, dialect, start, line: lineAt(start) };
  }

  const { cells, width, broken, end } = choice.header;
  const location = { fileName, line: lineAt(choice.header.start) };
  if (broken?.unclosed && !chunk.last) return undefined;
  if (broken) throw brokenQuote({ ...location, column: broken.column }, broken.unclosed);

  const header = headerNames(choice, location, expected);
  const { delimiter } = choice.scanner;
  const spaced = width > 1 && text.slice(choice.header.start, end).split(`${delimiter} `).length >= width;
  start = afterLineEnd(text, end);
  const dialect = { delimiter, nullMarker, spaced, width, padding: cells.length - width };
  return { header, dialect, start, line: lineAt(start) };
}
