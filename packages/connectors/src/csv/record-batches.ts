import { limits, type RecordBatch } from '@red/core/internal';
import type { Content, Window } from '../files/open-content.js';
import type { Grammar } from './grammar.js';
import { afterLineEnd, checkUtf8, countLineEnds, Finder, recordTooLong, wholeLines } from './lines.js';
import { brokenQuote } from './quoted-field.js';

export interface Reading {
  readonly content: Content;
  readonly grammar: Grammar;
  readonly fileName: string | undefined;
}

/** The records from the start of `first`, which is on line `firstLine`, to the end of the content. */
export async function* recordBatches(
  reading: Reading,
  first: Window,
  firstLine: number,
): AsyncGenerator<RecordBatch> {
  try {
    for (let window = first, line = firstLine; ; ) {
      const found = findRecords(reading, window, line);
      if (found.batch.starts.length > 0) yield found.batch;
      if (window.last) return;
      line = found.line;
      // The extra byte may be the CR of a line end.
      if (found.rest.length > limits.recordBytes + 1)
        throw recordTooLong({ fileName: reading.fileName, line });
      window = await reading.content.extend(found.rest);
    }
  } finally {
    await reading.content.close();
  }
}

/** The hot path of a load: a line without a quote is a record, and is not looked at any further. */
function findRecords(
  { grammar, fileName }: Reading,
  window: Window,
  firstLine: number,
): { batch: RecordBatch; rest: Buffer; line: number } {
  const { bytes } = window;
  const text = wholeLines(window);
  checkUtf8(bytes, text, fileName, firstLine);

  const lineFeeds = new Finder(text, '\n');
  const returns = new Finder(text, '\r');
  const quotes = new Finder(text, '"');
  const separator = grammar.delimiter.charCodeAt(0);
  const starts: number[] = [];
  const ends: number[] = [];
  const lines: number[] = [];
  let start = 0;
  let line = firstLine;

  while (start < text.length) {
    let end = Math.min(lineFeeds.from(start), returns.from(start));
    let innerLines = 0;
    if (!grammar.isPlainRecord(quotes, start, end)) {
      const found = grammar.recordEnd(text, start);
      if (typeof found !== 'number') {
        if (found.unclosed && !window.last) break;
        line += countLineEnds(text.slice(start, found.start));
        throw brokenQuote({ fileName, line, column: found.column }, found.unclosed);
      }
      if (found > end) innerLines = countLineEnds(text.slice(end, found));
      end = found;
    }
    if (end - start > limits.recordBytes) throw recordTooLong({ fileName, line });

    const first = bytes[start] as number;
    if ((first > 32 && first !== separator) || !grammar.isBlank(text, start)) {
      starts.push(start);
      ends.push(end);
      lines.push(line);
    }
    line += 1 + innerLines;
    start = afterLineEnd(text, end);
  }
  return { batch: { bytes, starts, ends, lines }, rest: bytes.subarray(start), line };
}
