import { foldName, limits } from '@red/core';
import type { Window } from '../files/open-content.js';
import { type Place, sourceError } from '../files/source-error.js';
import { type Choice, chooseByNames, chooseByShape, countRows, type Sample } from './choose-header.js';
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

export interface Expected {
  isKnownName(name: string): boolean;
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

  const samples = [...(options.delimiter ?? announced ?? ',;\t|')].map((delimiter): Sample => {
    const grammar = new Grammar(delimiter);
    return { grammar, rows: earlyRows(window.bytes, text, start, grammar) };
  });
  const isEmpty = samples.some(({ rows }) => rows.length === 0);
  if (isEmpty && !window.last) return undefined;

  const choice = isEmpty || options.header ? undefined : choose(samples, skipLines === undefined, expected);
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
  checkChoice(choice, place);

  const header = cells.slice(0, width).map((cell, index) => cell.trim() || `column ${index + 1}`);
  checkNames(header, place, expected);
  const { delimiter } = choice.grammar;
  const spaced = width > 1 && text.slice(choice.header.start, end).split(`${delimiter} `).length >= width;
  start = afterLineEnd(text, end);
  const dialect = { delimiter, nullMarker, spaced, width, padding: cells.length - width };
  return { header, dialect, start, line: lineAt(start) };
}

function choose(samples: readonly Sample[], mayHaveTitles: boolean, expected?: Expected): Choice | undefined {
  const candidates = samples.map(({ grammar, rows }) => ({
    grammar,
    rows: mayHaveTitles ? rows : rows.slice(0, 1),
  }));
  const named = expected && chooseByNames(candidates, (name) => expected.isKnownName(name));
  return named ?? chooseByShape(samples, mayHaveTitles);
}

function checkChoice({ doubt, header }: Choice, place: Required<Omit<Place, 'column'>>): void {
  if (header.width > limits.columns) {
    const problem = `the header has more than ${limits.columns} columns`;
    throw sourceError('LIMIT_EXCEEDED', place, problem, 'Export fewer columns');
  }
  if (doubt === 'delimiter') {
    throw sourceError('INVALID_HEADER', place, 'more than one separator fits', 'Set the delimiter option');
  }
  if (doubt === 'rows above') {
    const problem = 'this looks like the header, but a row above it could be data';
    throw sourceError('INVALID_HEADER', place, problem, `If it is not, set skipLines: ${place.line - 1}`);
  }
}

/** The message gives positions and not the name: in a file without a header, that would be a value. */
function checkNames(header: readonly string[], place: Place, expected?: Expected): void {
  const columns = new Map<string, number>();
  header.forEach((name, index) => {
    const earlier = columns.get(foldName(name));
    // A table may ignore columns that it does not know, so those can repeat.
    if (earlier && (expected?.isKnownName(name) ?? true)) {
      throw sourceError(
        'INVALID_HEADER',
        { ...place, column: index + 1 },
        `the header repeats the name of column ${earlier}`,
        'Rename one, or name all columns with the header option and pass over this line with skipLines',
      );
    }
    columns.set(foldName(name), index + 1);
  });
}
