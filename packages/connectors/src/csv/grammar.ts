import type { Finder } from './lines.js';
import { afterSpaces, closingQuote, openingQuote } from './quoted-field.js';

/** A quoted field that cannot be read. `start` is the position of its opening quote. */
export interface Break {
  readonly start: number;
  readonly column: number;
  readonly unclosed: boolean;
}

/** The patterns for one delimiter. All are linear in the length of the text. */
export class Grammar {
  readonly #unquoted: RegExp;
  readonly #quotedFields: RegExp;
  readonly #blank: RegExp;
  readonly #blankLines: RegExp;

  constructor(readonly delimiter: string) {
    const separator = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, '0')}`;
    this.#unquoted = new RegExp(`[^${separator}\\r\\n]*`, 'y');
    // The bound keeps a field with millions of quotes from exhausting the pattern's stack.
    this.#quotedFields = new RegExp(`"[^"]*"(?:${separator}?"[^"]*"){0,1000}`, 'y');
    this.#blankLines = new RegExp(`[${separator} \\t\\r\\n]*[\\r\\n]`, 'y');
    this.#blank = new RegExp(`[${separator} \\t]*(?![^\\r\\n])`, 'y');
  }

  /** Whether the line at `start` holds only separators and spaces. */
  isBlank(text: string, start: number): boolean {
    this.#blank.lastIndex = start;
    return this.#blank.test(text);
  }

  afterBlankLines(text: string, start: number): number {
    this.#blankLines.lastIndex = start;
    return this.#blankLines.test(text) ? this.#blankLines.lastIndex : start;
  }

  /** A quick proof that a line is a whole record, for the usual case: all its quotes belong to quoted fields. */
  isPlainRecord(quotes: Finder, start: number, end: number): boolean {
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

  /** The position of the line end, or the end of the text, that ends the record at `start`. */
  recordEnd(text: string, start: number): number | Break {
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
