import { limits } from '@red/core/internal';
import {
  afterLineEnd,
  CharacterFinder,
  checkUtf8,
  countLineEnds,
  recordTooLong,
  wholeLines,
} from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import type { FoundRecords } from '../files/record-batches.js';
import { brokenQuote } from './quoted-field.js';
import type { RecordScanner } from './record-scanner.js';

/** Finds where the records of a chunk begin and end. It is the hot path of a load, so it splits no fields. */
export function findRecords(
  scanner: RecordScanner,
  fileName: string | undefined,
  chunk: Chunk,
  firstLine: number,
): FoundRecords {
  const { bytes } = chunk;
  const text = wholeLines(chunk);
  checkUtf8(bytes, text, fileName, firstLine);

  const lineFeeds = new CharacterFinder(text, '\n');
  const returns = new CharacterFinder(text, '\r');
  const quotes = new CharacterFinder(text, '"');
  const separator = scanner.delimiter.charCodeAt(0);
  const starts: number[] = [];
  const ends: number[] = [];
  const lines: number[] = [];
  let start = 0;
  let line = firstLine;

  while (start < text.length) {
    let end = Math.min(lineFeeds.from(start), returns.from(start));
    let innerLines = 0;
    if (!scanner.isPlainRecord(quotes, start, end)) {
      const found = scanner.recordEnd(text, start);
      if (typeof found !== 'number') {
        if (found.unclosed && !chunk.last) break;
        line += countLineEnds(text.slice(start, found.start));
        throw brokenQuote({ fileName, line, column: found.column }, found.unclosed);
      }
      if (found > end) innerLines = countLineEnds(text.slice(end, found));
      end = found;
    }
    if (end - start > limits.recordBytes) throw recordTooLong({ fileName, line });

    const first = bytes[start] as number;
    if ((first > 32 && first !== separator) || !scanner.isBlank(text, start)) {
      starts.push(start);
      ends.push(end);
      lines.push(line);
    }
    line += 1 + innerLines;
    start = afterLineEnd(text, end);
  }
  return { batch: { bytes, starts, ends, lines }, rest: bytes.subarray(start), line };
}
