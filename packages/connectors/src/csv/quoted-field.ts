import type { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type FileLocation, fileError } from '../files/file-error.js';

// A field is quoted if its first character after any spaces is a quote. In other fields, such as `5" nail`, a quote is text.

/** How a file protects the separators and line ends in its values. */
export interface Quoting {
  readonly delimiter: string;
  /** Unset, it is `"`. */
  readonly quote?: string | false | undefined;
  readonly escape?: string | undefined;
}

const space = 32;

export function afterSpaces(text: string, start: number): number {
  let position = start;
  while (position < text.length && text.charCodeAt(position) === space) position++;
  return position;
}

/** The position of the quote that opens the field at `start`, or -1 if it is not quoted. */
export function openingQuote(text: string, start: number, { quote = '"' }: Quoting): number {
  const position = afterSpaces(text, start);
  return quote && position < text.length && text.charCodeAt(position) === quote.charCodeAt(0) ? position : -1;
}

/** The position of the quote that closes the field, or -1 if there is none. */
export function closingQuote(text: string, opening: number, quoting: Quoting): number {
  const quote = text[opening] as string;
  let position = text.indexOf(quote, opening + 1);
  while (position >= 0) {
    if (quoting.escape && isEscaped(text, position, quoting.escape))
      position = text.indexOf(quote, position + 1);
    else if (position + 1 < text.length && text[position + 1] === quote)
      position = text.indexOf(quote, position + 2);
    else break;
  }
  return position;
}

/** True after an odd number of escape characters. */
function isEscaped(text: string, position: number, mark: string): boolean {
  let first = position;
  while (text[first - 1] === mark) first--;
  return (position - first) % 2 === 1;
}

/** The end of an unquoted field in a file with an escape character, which may protect a separator or a line end. */
export function escapedFieldEnd(text: string, start: number, quoting: Quoting): number {
  for (let position = start; position < text.length; position++) {
    const character = text[position];
    if (character === quoting.escape) position += text.startsWith('\r\n', position + 1) ? 2 : 1;
    else if (character === quoting.delimiter || character === '\n' || character === '\r') return position;
  }
  return text.length;
}

const controls: Readonly<Record<string, string>> = { t: '\t', n: '\n', r: '\r' };

/** A field's text without its escapes. Before a character that needs none, the escape character is text. */
export function unescaped(text: string, isQuoted: boolean, quoting: Quoting): string {
  const { delimiter, quote = '"', escape: mark } = quoting;
  if (!mark || !text.includes(mark))
    return isQuoted && quote && text.includes(quote) ? text.split(quote + quote).join(quote) : text;
  const parts: string[] = [];
  let start = 0;
  for (let at = 0; at < text.length - 1; at++) {
    if (text[at] !== mark && !(isQuoted && text[at] === quote)) continue;
    const next = text[at + 1] as string;
    // Files without quotes, such as those of Postgres's COPY, write a tab as \t.
    const meant = [mark, quote, delimiter, '\n', '\r'].includes(next) ? next : !quote && controls[next];
    if (!meant) continue;
    parts.push(text.slice(start, at), meant);
    start = ++at + 1;
  }
  return parts.join('') + text.slice(start);
}

const noQuotes = remedy.option('quote', false);

export function brokenQuote(location: FileLocation, unclosed: boolean): RedError {
  const problem = unclosed ? 'is never closed' : 'has text after its closing quote';
  const advice = advise`Check that the file is complete, that each quote inside a quoted field is doubled, and ${remedy.option('delimiter')}. If a backslash comes before such quotes, set ${remedy.option('escape')} to it. If quotes are ordinary text, set ${noQuotes}`;
  return fileError('INVALID_CSV', location, `a quoted field ${problem}`, advice);
}

export function mergedRows(location: FileLocation): RedError {
  const advice = advise`If quotes are ordinary text, set ${noQuotes}. If this is one record, set ${remedy.option('quote')} to the quote`;
  return fileError(
    'INVALID_CSV',
    location,
    'a quoted field spans lines that each look like a record',
    advice,
  );
}
