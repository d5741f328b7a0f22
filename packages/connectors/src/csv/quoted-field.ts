import type { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type FileLocation, fileError } from '../files/file-error.js';

// A field is quoted if its first character after any spaces is a quote. In other fields, such as `5" nail`, a quote is text.

const quote = 34;
const space = 32;

export function afterSpaces(text: string, start: number): number {
  let position = start;
  while (position < text.length && text.charCodeAt(position) === space) position++;
  return position;
}

/** The position of the quote that opens the field at `start`, or -1 if it is not quoted. */
export function openingQuote(text: string, start: number): number {
  const position = afterSpaces(text, start);
  return position < text.length && text.charCodeAt(position) === quote ? position : -1;
}

/** The position of the quote that closes the field, or -1 if there is none. */
export function closingQuote(text: string, opening: number): number {
  let position = text.indexOf('"', opening + 1);
  while (position >= 0 && position + 1 < text.length && text.charCodeAt(position + 1) === quote) {
    position = text.indexOf('"', position + 2);
  }
  return position;
}

export function brokenQuote(location: FileLocation, unclosed: boolean): RedError {
  const problem = unclosed ? 'is never closed' : 'has text after its closing quote';
  const advice = advise`Check that the file is complete, that each quote inside a quoted field is doubled, and ${remedy.option('delimiter')}`;
  return fileError('INVALID_CSV', location, `a quoted field ${problem}`, advice);
}
