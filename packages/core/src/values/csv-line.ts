import { stringify } from 'lossless-json';

/** Spreadsheets also start a formula at the full-width signs. A negative number is harmless in any format. */
const startsFormula = /^(?!-[\d.,]*\d(?:e[+-]?\d+)?$)(?:[\t\r]|\s*[=+@＝＋－＠-])/i;

function field(value: unknown): string {
  if (value === null || value === undefined) return '';
  const given = typeof value === 'object' ? (stringify(value) as string) : String(value);
  const text = startsFormula.test(given) ? `'${given}` : given;
  return text === '' || /^ |[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * One line of CSV that is safe to open in a spreadsheet: a value that would start a formula gets a leading
 * apostrophe. NULL is an empty field, and empty text a quoted one.
 */
export function csvLine(values: readonly unknown[]): string {
  return `${values.map(field).join(',')}\r\n`;
}
