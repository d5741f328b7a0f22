import { limits } from '@red/core/internal';
import { afterLineEnd, CharacterFinder, recordTooLong } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import type { FoundRecords } from '../files/record-batches.js';

/** Spaces before a record, and the byte order marks of files that were concatenated. */
const margin = /[ \t]*(?:\xef\xbb\xbf[ \t]*){0,4}/y;

/** Finds the lines of a chunk that are not blank, and shows each to `check`. `text` is the chunk decoded as Latin-1. */
export function findLines(
  { bytes }: Chunk,
  text: string,
  line: number,
  fileName: string | undefined,
  check?: (start: number, end: number, line: number) => void,
): FoundRecords {
  const [lineFeeds, returns] = [new CharacterFinder(text, '\n'), new CharacterFinder(text, '\r')];
  const batch = { bytes, starts: [] as number[], ends: [] as number[], lines: [] as number[] };
  for (let next = 0; next < text.length; line++) {
    const end = Math.min(lineFeeds.from(next), returns.from(next));
    if (end - next > limits.recordBytes) throw recordTooLong({ fileName, line });
    margin.lastIndex = next;
    const start = margin.test(text) ? margin.lastIndex : next;
    if (start < end) {
      check?.(start, end, line);
      batch.starts.push(start);
      batch.ends.push(end);
      batch.lines.push(line);
    }
    next = afterLineEnd(text, end);
  }
  return { batch, rest: bytes.subarray(text.length), line };
}
