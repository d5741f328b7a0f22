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
  readonly #soundLine: RegExp;
  readonly #blank: RegExp;

  constructor(readonly delimiter: string) {
    const separator = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, '0')}`;
    const unquoted = `[^${separator}\\r\\n]*`;
    const field = `(?:"[^"]*(?:""[^"]*)*"|(?! *")${unquoted})`;
    this.#unquoted = new RegExp(unquoted, 'y');
    this.#soundLine = new RegExp(`^${field}(?:${separator}${field})*$`);
    this.#blank = new RegExp(`[${separator} \\t]*(?![^\\r\\n])`, 'y');
  }

  /** Whether the line at `start` holds only separators and spaces. */
  isBlank(text: string, start: number): boolean {
    this.#blank.lastIndex = start;
    return this.#blank.test(text);
  }

  /** A quick way to learn that a line is a whole record. Long lines could exhaust the pattern's stack. */
  isShortRecord(line: string): boolean {
    return line.length < 65_536 && this.#soundLine.test(line);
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
