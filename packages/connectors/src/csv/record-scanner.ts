import { limits } from '@red/core/internal';
import { afterLineEnd, CharacterFinder, countLineEnds, recordTooLong } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import type { FoundRecords } from '../files/record-batches.js';
import { afterSpaces, brokenQuote, closingQuote, openingQuote } from './quoted-field.js';

/** A quoted field that cannot be read. `start` is the position of its opening quote. */
export interface BrokenQuote {
  readonly start: number;
  readonly column: number;
  readonly unclosed: boolean;
}

/** Finds the ends of records, for one delimiter. Each pattern takes linear time, whatever the text is. */
export class RecordScanner {
  readonly #unquoted: RegExp;
  readonly #quotedFields: RegExp;
  readonly #blank: RegExp;
  readonly #blankLines: RegExp;

  constructor(readonly delimiter: string) {
    const separator = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, '0')}`;
    this.#unquoted = new RegExp(`[^${separator}\\r\\n]*`, 'y');
    // Without the limit of 1000, a field with millions of quotes would overflow the pattern's stack.
    this.#quotedFields = new RegExp(`"[^"]*"(?:${separator}?"[^"]*"){0,1000}`, 'y');
    this.#blankLines = new RegExp(`[${separator} \\t\\r\\n]*[\\r\\n]`, 'y');
    this.#blank = new RegExp(`[${separator} \\t]*(?![^\\r\\n])`, 'y');
  }

  /** Finds where the records of a chunk begin and end. It is the hot path of a load, so it splits no fields. */
  findRecords(fileName: string | undefined, chunk: Chunk, text: string, line: number): FoundRecords {
    const { bytes, last } = chunk;
    const lineFeeds = new CharacterFinder(text, '\n');
    const returns = new CharacterFinder(text, '\r');
    const quotes = new CharacterFinder(text, '"');
    const separator = this.delimiter.charCodeAt(0);
    const starts: number[] = [];
    const ends: number[] = [];
    const lines: number[] = [];
    let start = 0;

    while (start < text.length) {
      let end = Math.min(lineFeeds.from(start), returns.from(start));
      let innerLines = 0;
      if (!this.#isPlainRecord(quotes, start, end)) {
        const found = this.recordEnd(text, start);
        if (typeof found !== 'number') {
          if (found.unclosed && !last) break;
          line += countLineEnds(text.slice(start, found.start));
          throw brokenQuote({ fileName, line, column: found.column }, found.unclosed);
        }
        if (found > end) innerLines = countLineEnds(text.slice(end, found));
        end = found;
      }
      if (end - start > limits.recordBytes) throw recordTooLong({ fileName, line });

      const first = bytes[start] as number;
      if ((first > 32 && first !== separator) || !this.#isBlank(text, start)) {
        starts.push(start);
        ends.push(end);
        lines.push(line);
      }
      line += 1 + innerLines;
      start = afterLineEnd(text, end);
    }
    return { batch: { bytes, starts, ends, lines }, rest: bytes.subarray(start), line };
  }

  /** Whether the line at `start` holds only separators and spaces. */
  #isBlank(text: string, start: number): boolean {
    this.#blank.lastIndex = start;
    return this.#blank.test(text);
  }

  afterBlankLines(text: string, start: number): number {
    this.#blankLines.lastIndex = start;
    return this.#blankLines.test(text) ? this.#blankLines.lastIndex : start;
  }

  /** The fast path: true if each quote of the line belongs to a quoted field that ends on that line. */
  #isPlainRecord(quotes: CharacterFinder, start: number, end: number): boolean {
    const { text } = quotes;
    const separator = this.delimiter.charCodeAt(0);
    for (let position = quotes.from(start); position < end; position = quotes.from(position)) {
      if (position > start && text.charCodeAt(position - 1) !== separator) return false;
      this.#quotedFields.lastIndex = position;
      if (!this.#quotedFields.test(text)) return false;
      position = this.#quotedFields.lastIndex;
      if (position >= end) return position === end;
      if (text.charCodeAt(position) !== separator) return false;
    }
    return true;
  }

  /** The slow path: goes field by field to the end of the record at `start`, which may span lines. */
  recordEnd(text: string, start: number): number | BrokenQuote {
    for (let position = start, column = 1; ; position++, column++) {
      const opening = openingQuote(text, position);
      if (opening < 0) {
        this.#unquoted.lastIndex = position;
        this.#unquoted.test(text);
        position = this.#unquoted.lastIndex;
      } else {
        const closing = closingQuote(text, opening);
        if (closing < 0) return { start: opening, column, unclosed: true };
        position = afterSpaces(text, closing + 1);
      }
      const next = text[position];
      if (next === undefined || next === '\n' || next === '\r') return position;
      if (next !== this.delimiter) return { start: opening, column, unclosed: false };
    }
  }
}
