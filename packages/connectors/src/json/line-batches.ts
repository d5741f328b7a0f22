import { limits, type RecordBatch } from '@red/core/internal';
import { afterLineEnd, checkUtf8, Finder, recordTooLong, wholeLines } from '../csv/lines.js';
import type { Content } from '../files/open-content.js';
import type { LineSurvey } from './line-survey.js';

/** Spaces, and the byte order marks that files bring along when they are joined. */
const margin = /[ \t]*(?:\xef\xbb\xbf[ \t]*){0,4}/y;

/** The lines that are not blank, each checked by the survey. */
export async function* lineBatches(
  content: Content,
  survey: LineSurvey,
  fileName: string | undefined,
): AsyncGenerator<RecordBatch> {
  try {
    let rest: Buffer = Buffer.alloc(0);
    for (let line = 1, last = false; !last; ) {
      // The extra byte may be the CR of a line end.
      if (rest.length > limits.recordBytes + 1) throw recordTooLong({ fileName, line });
      const window = await content.extend(rest);
      const { bytes } = window;
      const text = wholeLines(window);
      checkUtf8(bytes, text, fileName, line);

      const [lineFeeds, returns] = [new Finder(text, '\n'), new Finder(text, '\r')];
      const batch = { bytes, starts: [] as number[], ends: [] as number[], lines: [] as number[] };
      for (let next = 0; next < text.length; line++) {
        const end = Math.min(lineFeeds.from(next), returns.from(next));
        if (end - next > limits.recordBytes) throw recordTooLong({ fileName, line });
        margin.lastIndex = next;
        const start = margin.test(text) ? margin.lastIndex : next;
        if (start < end) {
          survey.check(bytes, text, start, end, line);
          batch.starts.push(start);
          batch.ends.push(end);
          batch.lines.push(line);
        }
        next = afterLineEnd(text, end);
      }
      if (batch.lines.length > 0) yield batch;
      [rest, last] = [bytes.subarray(text.length), window.last];
    }
  } finally {
    await content.close();
  }
}
