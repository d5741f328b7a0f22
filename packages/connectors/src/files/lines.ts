import { isUtf8 } from 'node:buffer';
import type { RedError } from '@red/core';
import { advise, limits, remedy } from '@red/core/internal';
import { type FileLocation, fileError } from './file-error.js';
import type { Chunk } from './open-content.js';

// All text in this file is decoded as Latin-1, one character for each byte. So a position in the text is also one in the buffer.

/** The chunk up to its last line end. A CR at the very end is left out, because its LF may be in the next chunk. */
export function wholeLines({ bytes, last }: Chunk): string {
  if (last) return bytes.toString('latin1');
  const afterLineFeed = bytes.lastIndexOf('\n') + 1;
  return bytes.toString('latin1', 0, afterLineFeed + bytes.subarray(afterLineFeed, -1).lastIndexOf('\r') + 1);
}

/** A cached `indexOf` for one character. `start` must never decrease, and then the text is scanned only once. */
export class CharacterFinder {
  #found = -1;

  constructor(
    readonly text: string,
    readonly character: string,
  ) {}

  /** The character's next position, or the length of the text if there is none. */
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

/** `wholeLines`, or an error for the first line that is not UTF-8. `line` is the number of the chunk's first line. */
export function checkedLines(chunk: Chunk, fileName: string | undefined, line: number): string {
  const text = wholeLines(chunk);
  if (isUtf8(chunk.bytes.subarray(0, text.length))) return text;
  for (let start = 0; ; line++) {
    const end = lineEnd(text, start);
    if (!isUtf8(chunk.bytes.subarray(start, end))) throw notUtf8({ fileName, line });
    start = afterLineEnd(text, end);
  }
}

export function notUtf8(location: FileLocation): RedError {
  const advice = advise`Save it as UTF-8, or set ${remedy.option('encoding')}, such as 'windows-1252' or 'utf-16le'`;
  return fileError('INVALID_ENCODING', location, 'the bytes are not UTF-8 text', advice);
}

export function recordTooLong(location: FileLocation): RedError {
  const problem = `the record is longer than ${limits.recordBytes / 2 ** 20} MiB`;
  return fileError('LIMIT_EXCEEDED', location, problem, 'Look there for a quote that is never closed');
}
