import { afterLineEnd, checkedLines, lineEnd, notUtf8 } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';

/** A line near the top of a file that is not blank. */
export interface TopLine {
  readonly text: string;
  readonly line: number;
  /** Its position among the bytes. */
  readonly start: number;
  readonly afterBlank: boolean;
}

/** The first `count` whole lines of a chunk that are not blank. */
export function topLines(
  chunk: Chunk,
  fileName: string | undefined,
  count: number,
  skipLines: number = 0,
): TopLine[] {
  const all = checkedLines(chunk, fileName, 1);
  const lines: TopLine[] = [];
  for (let line = 1, lastLine = skipLines, next = 0; next < all.length && lines.length < count; line++) {
    const [start, end] = [next, lineEnd(all, next)];
    next = afterLineEnd(all, end);
    const text = withoutLineMarks(chunk.bytes.toString('utf8', start, end));
    // UTF-16 without a byte order mark can be valid UTF-8, but is full of NULs.
    if (line === 1 && text.includes('\0')) throw notUtf8({ fileName, line });
    if (line <= skipLines || text.trim() === '') continue;
    lines.push({ text, line, start, afterBlank: line > lastLine + 1 });
    lastLine = line;
  }
  return lines;
}

/** A byte order mark, a page break and the Ctrl-Z that ends a DOS file take no position. */
export function withoutLineMarks(line: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for.
  return line.replace(/^[\uFEFF\f\x1a]+/, '');
}
