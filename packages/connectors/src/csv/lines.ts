import { isUtf8 } from 'node:buffer';
import type { RedError } from '@red/core';
import { advise, limits, remedy } from '@red/core/internal';
import type { Window } from '../files/open-content.js';
import { type Place, sourceError } from '../files/source-error.js';

// Text here has one character for each byte, so that its positions are positions in the buffer.

/** The window up to its last line end. A CR at the very end is left out, since its LF may follow. */
export function wholeLines({ bytes, last }: Window): string {
  if (last) return bytes.toString('latin1');
  const afterLineFeed = bytes.lastIndexOf('\n') + 1;
  return bytes.toString('latin1', 0, afterLineFeed + bytes.subarray(afterLineFeed, -1).lastIndexOf('\r') + 1);
}

/** Finds one character at rising positions, and looks at each stretch of the text only once. */
export class Finder {
  #found = -1;

  constructor(
    readonly text: string,
    readonly character: string,
  ) {}

  /** The length of the text where there is none. */
  from(start: number): number {
    if (this.#found < start) {
      const found = this.text.indexOf(this.character, start);
      this.#found = found < 0 ? this.text.length : found;
    }
    return this.#found;
  }
}

export function lineEnd(text: string, start: number): number {
  const restOfLine = /[^\r\n]*/y;
  restOfLine.lastIndex = start;
  return restOfLine.test(text) ? restOfLine.lastIndex : text.length;
}

export function afterLineEnd(text: string, end: number): number {
  if (end >= text.length) return end;
  return end + (text.charCodeAt(end) === 13 && text.charCodeAt(end + 1) === 10 ? 2 : 1);
}

export function countLineEnds(text: string): number {
  const ends = /\r\n?|\n/g;
  let count = 0;
  while (ends.test(text)) count++;
  return count;
}

/** `line` is the number of the text's first line. */
export function checkUtf8(bytes: Buffer, text: string, fileName: string | undefined, line: number): void {
  if (isUtf8(bytes.subarray(0, text.length))) return;
  for (let start = 0; ; line++) {
    const end = lineEnd(text, start);
    if (!isUtf8(bytes.subarray(start, end))) throw notUtf8({ fileName, line });
    start = afterLineEnd(text, end);
  }
}

export function notUtf8(place: Place): RedError {
  const advice = advise`Save it as UTF-8, or set ${remedy.option('encoding')}, such as 'windows-1252' or 'utf-16le'`;
  return sourceError('INVALID_ENCODING', place, 'the bytes are not UTF-8 text', advice);
}

export function recordTooLong(place: Place): RedError {
  const problem = `the record is longer than ${limits.recordBytes / 2 ** 20} MiB`;
  return sourceError('LIMIT_EXCEEDED', place, problem, 'Look there for a quote that is never closed');
}
