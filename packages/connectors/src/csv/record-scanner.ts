import { limits } from '@red/core/internal';
import type { FileLocation } from '../files/file-error.js';
import { afterLineEnd, CharacterFinder, countLineEnds, lineEnd, recordTooLong } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import type { FoundRecords } from '../files/record-batches.js';
import { looksLikeComment, undeclaredComment } from './comment-lines.js';
import {
  afterSpaces,
  brokenQuote,
  closingQuote,
  escapedFieldEnd,
  mergedRows,
  openingQuote,
  type Quoting,
} from './quoted-field.js';
import { splitRecord } from './split-record.js';

/** A quoted field that cannot be read. `start` is the position of its opening quote. */
export interface BrokenQuote {
  readonly start: number;
  readonly column: number;
  readonly unclosed: boolean;
}

/** Finds the ends of records, for one delimiter. Each pattern takes linear time, whatever the text is. */
export class RecordScanner {
  readonly delimiter: string;
  readonly #unquoted: RegExp;
  readonly #quotedFields: RegExp;
  readonly #blank: RegExp;
  readonly #blankLines: RegExp;

  /** `width` is the number of fields in the header, once that is known. */
  constructor(
    readonly quoting: Quoting,
    private readonly comment: string | false | undefined,
    private readonly width: number = 0,
  ) {
    const { delimiter } = quoting;
    this.delimiter = delimiter;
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
    const { quote = '"', escape: escapeMark } = this.quoting;
    const others = quote && quote !== '"' ? new CharacterFinder(text, quote) : undefined;
    const escapes = escapeMark ? new CharacterFinder(text, escapeMark) : undefined;
    const commentStart = this.comment === false ? -1 : (this.comment ?? '#').charCodeAt(0);
    const starts: number[] = [];
    const ends: number[] = [];
    const lines: number[] = [];
    let start = 0;

    while (start < text.length) {
      let end = Math.min(lineFeeds.from(start), returns.from(start));
      let innerLines = 0;
      const first = bytes[start] as number;
      const isComment = first === commentStart && this.#isComment(text, start, { fileName, line });
      const isPlain =
        isComment ||
        ((!escapes || escapes.from(start) >= end) &&
          (quote === '"' ? this.#isPlainRecord(quotes, start, end) : !others || others.from(start) >= end));
      if (!isPlain) {
        const found = this.recordEnd(text, start);
        // An escaped line end carries the record on into the next chunk.
        if (found === text.length && !last) break;
        if (typeof found !== 'number') {
          if (found.unclosed && !last) break;
          line += countLineEnds(text.slice(start, found.start));
          throw brokenQuote({ fileName, line, column: found.column }, found.unclosed);
        }
        if (found > end) innerLines = countLineEnds(text.slice(end, found));
        if (innerLines > 0 && this.#mergesRows(text.slice(start, found)))
          throw mergedRows({ fileName, line });
        end = found;
      }
      if (end - start > limits.recordBytes) throw recordTooLong({ fileName, line });

      if (!isComment && ((first > 32 && first !== separator) || !this.#isBlank(text, start))) {
        starts.push(start);
        ends.push(end);
        lines.push(line);
      }
      line += 1 + innerLines;
      start = afterLineEnd(text, end);
    }
    return { batch: { bytes, starts, ends, lines }, rest: bytes.subarray(start), line };
  }

  #isComment(text: string, start: number, location: FileLocation): boolean {
    if (this.comment) return text.startsWith(this.comment, start);
    if (this.width > 1 && looksLikeComment(text, start)) throw undeclaredComment(location);
    return false;
  }

  /**
   * Files with tabs or pipes often have no quoting, so two stray quotes can seem to enclose the rows between them.
   * With commas and semicolons quoting is the rule.
   */
  #mergesRows(record: string): boolean {
    const { delimiter, quoting, width } = this;
    if (quoting.quote !== undefined || quoting.escape || ',;'.includes(delimiter) || width < 2) return false;
    const fields = splitRecord(record, { delimiter, width, padding: 0 });
    if (!fields.some((field) => field?.includes(delimiter) && /[\r\n]/.test(field))) return false;
    let fullLines = 0;
    for (const [line] of record.matchAll(/[^\r\n]+/g))
      if (line.split(delimiter, width).length === width && ++fullLines > 1) return true;
    return false;
  }

  /** Whether the line at `start` holds only separators and spaces. */
  #isBlank(text: string, start: number): boolean {
    this.#blank.lastIndex = start;
    return this.#blank.test(text);
  }

  /** Passes blank lines, and the comments that are declared. */
  afterBlankLines(text: string, from: number): number {
    for (let start = from; ; start = afterLineEnd(text, lineEnd(text, start))) {
      this.#blankLines.lastIndex = start;
      if (this.#blankLines.test(text)) start = this.#blankLines.lastIndex;
      if (!this.comment || !text.startsWith(this.comment, start)) return start;
    }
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
      const opening = openingQuote(text, position, this.quoting);
      if (opening < 0 && this.quoting.escape) position = escapedFieldEnd(text, position, this.quoting);
      else if (opening < 0) {
        this.#unquoted.lastIndex = position;
        this.#unquoted.test(text);
        position = this.#unquoted.lastIndex;
      } else {
        const closing = closingQuote(text, opening, this.quoting);
        if (closing < 0) return { start: opening, column, unclosed: true };
        position = afterSpaces(text, closing + 1);
      }
      const next = text[position];
      if (next === undefined || next === '\n' || next === '\r') return position;
      if (next !== this.delimiter) return { start: opening, column, unclosed: false };
    }
  }
}
