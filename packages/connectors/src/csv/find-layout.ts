import type { Window } from '../files/open-content.js';
import { checkNames, headerNames } from '../tables/check-header.js';
import { chooseHeader, countRows, type Expected } from '../tables/choose-header.js';
import type { CsvOptions } from './csv-options.js';
import { earlyRows } from './early-rows.js';
import { Grammar } from './grammar.js';
import { afterLineEnd, checkUtf8, countLineEnds, lineEnd, notUtf8, wholeLines } from './lines.js';
import { brokenQuote } from './quoted-field.js';
import type { Dialect } from './split-record.js';

/** How a file is laid out, and the position and line at which its records begin. */
export interface Layout {
  readonly header: readonly string[];
  readonly dialect: Dialect;
  readonly start: number;
  readonly line: number;
}

const byteOrderMarks = /^(?:\xef\xbb\xbf)*/;
const separatorLine = /^("?)sep=([^"\r\n \x80-\xff])\1[,;\t]*(?![^\r\n])/i;

/** Reads the top of a file. Undefined where the window does not yet reach the header. */
export function findLayout(window: Window, options: CsvOptions, expected?: Expected): Layout | undefined {
  const { fileName, skipLines, nullMarker } = options;
  const text = wholeLines(window);
  const lineAt = (position: number): number => 1 + countLineEnds(text.slice(0, position));
  checkUtf8(window.bytes, text, fileName, 1);

  let start = byteOrderMarks.exec(text)?.[0].length ?? 0;
  // UTF-16 without a byte order mark can pass as UTF-8 that is full of NULs.
  if (!options.header && text.slice(0, lineEnd(text, 0)).includes('\0')) throw notUtf8({ fileName, line: 1 });
  const announced = separatorLine.exec(text.slice(start))?.[2];
  for (let left = Math.max(skipLines ?? 0, announced ? 1 : 0); left > 0 && start < text.length; left--) {
    start = afterLineEnd(text, lineEnd(text, start));
  }

  const samples = [...(options.delimiter ?? announced ?? ',;\t|')].map((delimiter) => {
    const grammar = new Grammar(delimiter);
    return { grammar, rows: earlyRows(window.bytes, text, start, grammar) };
  });
  const isEmpty = samples.some(({ rows }) => rows.length === 0);
  if (isEmpty && !window.last) return undefined;

  const choice =
    isEmpty || options.header ? undefined : chooseHeader(samples, skipLines === undefined, expected);
  if (!choice) {
    const header = options.header ?? [];
    const width = header.length;
    const [best] = samples.sort((left, right) => countRows(right, width) - countRows(left, width));
    const dialect = { delimiter: best?.grammar.delimiter ?? ',', nullMarker, width, padding: 0 };
    checkNames(header, { fileName }, expected);
    if (width === 0) start = text.length;
    return { header, dialect, start, line: lineAt(start) };
  }

  const { cells, width, broken, end } = choice.header;
  const place = { fileName, line: lineAt(choice.header.start) };
  if (broken?.unclosed && !window.last) return undefined;
  if (broken) throw brokenQuote({ ...place, column: broken.column }, broken.unclosed);

  const header = headerNames(choice, place, expected);
  const { delimiter } = choice.grammar;
  const spaced = width > 1 && text.slice(choice.header.start, end).split(`${delimiter} `).length >= width;
  start = afterLineEnd(text, end);
  const dialect = { delimiter, nullMarker, spaced, width, padding: cells.length - width };
  return { header, dialect, start, line: lineAt(start) };
}
