import { stringify } from 'lossless-json';

/** Spreadsheets also start a formula at the full-width signs. A negative number and a lone sign are harmless. */
const startsFormula = /^(?!-[\d.,]*\d(?:e[+-]?\d+)?$)(?:[\t\r]|\s*[=+@＝＋－＠-]\s*\S)/i;
const needsQuotes = /^ |[",;\t\r\n]/;

/** Apostrophes before a formula get one more, so that the guard can always be taken off again. */
function needsGuard(text: string): boolean {
  return startsFormula.test(text.charCodeAt(0) === 39 ? text.replace(/^'+/, '') : text);
}

/** Writes every CSV file of RED. NULL is an empty field, and empty text a quoted one. */
export class CsvWriter {
  /** How many values have got a leading apostrophe, because a spreadsheet would take them for formulas. */
  guarded: number = 0;

  /** With `exact`, no value is guarded. */
  constructor(private readonly exact: boolean = false) {}

  /** True if the guard could have written this text. It is then the value with one apostrophe before it. */
  static looksGuarded(text: string): boolean {
    return text.startsWith("'") && needsGuard(text);
  }

  field(value: unknown): string {
    if (value === null || value === undefined) return '';
    if (typeof value === 'number') return String(value);
    let text = typeof value === 'object' ? (stringify(value) as string) : String(value);
    if (!this.exact && needsGuard(text)) {
      this.guarded++;
      text = `'${text}`;
    }
    return text === '' || needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  line(values: readonly unknown[]): string {
    return `${values.map((value) => this.field(value)).join(',')}\r\n`;
  }
}
