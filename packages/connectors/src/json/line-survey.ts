import { limits, type Spelling } from '@red/core';
import { notUtf8 } from '../csv/lines.js';
import { sourceError } from '../files/source-error.js';
import { suggestsDecimalComma } from '../tables/decimal-mark.js';
import { isRecord } from './json-record.js';

const plainText = String.raw`[^"\\\0-\x1f]*`;
/** A string that could be a number with a decimal comma is left to the parser. */
const string = String.raw`"(?![^"a-zA-Z,]*(?:,\d|\.\d{3}\.))${plainText}(?:\\["\\/bfnrt]${plainText}|\\u[\da-fA-F]{4}${plainText})*"`;
const scalar = String.raw`(?:${string}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)`;
/** Longer lines could exhaust the pattern's stack. */
const longestForPattern = 10_000;
const mostNamesForPattern = 200;

/**
 * Checks that each line is a JSON object, and gathers the names. A flat line with the names of the first, in their
 * order, is proved sound by a pattern, so that a load parses only the lines that have changed.
 */
export class LineSurvey {
  readonly header: string[] = [];
  readonly spelling: { -readonly [Key in keyof Spelling]: Spelling[Key] };
  readonly #fileName: string | undefined;
  readonly #names = new Set<string>();
  #usual: RegExp | undefined;

  constructor(fileName: string | undefined, spelling: Spelling) {
    this.#fileName = fileName;
    this.spelling = { ...spelling };
  }

  /** `text` has one character for each of `bytes`. */
  check(bytes: Buffer, text: string, start: number, end: number, line: number): void {
    if (this.#usual && end - start < longestForPattern) {
      this.#usual.lastIndex = start;
      if (this.#usual.test(text) && this.#usual.lastIndex === end) return;
    }
    const record = this.#parse(bytes.toString('utf8', start, end), line);
    const names = Object.keys(record);
    for (const name of names) {
      if (!this.#names.has(name)) this.#addName(name, line);
      if (suggestsDecimalComma(record[name])) this.spelling.decimalMark ??= 'unknown';
    }
    if (names.length <= mostNamesForPattern) this.#usual ??= flatRecordPattern(names);
  }

  #parse(text: string, line: number): Record<string, unknown> {
    const place = { fileName: this.#fileName, line };
    let cause: unknown;
    try {
      const value: unknown = JSON.parse(text);
      if (isRecord(value)) return value;
    } catch (error) {
      cause = error;
    }
    // UTF-16 without a byte order mark can pass as UTF-8 that is full of NULs.
    if (line === 1 && text.includes('\0')) throw notUtf8(place);
    const advice =
      'Fetch it again, or mend it: JSON has no NaN, comments or trailing commas. For an array, use json()';
    throw sourceError('INVALID_JSON', place, 'the line is not one whole JSON object', advice, cause);
  }

  #addName(name: string, line: number): void {
    if (this.header.length === limits.columns) {
      const problem = `the records have more than ${limits.columns} properties`;
      throw sourceError('LIMIT_EXCEEDED', { fileName: this.#fileName, line }, problem, 'Export fewer');
    }
    this.#names.add(name);
    this.header.push(name);
  }
}

function flatRecordPattern(names: readonly string[]): RegExp {
  const members = names.map((name) => {
    const bytes = Buffer.from(JSON.stringify(name)).toString('hex').replace(/../g, '\\x$&');
    return `${bytes}: ?${scalar}`;
  });
  return new RegExp(`\\{${members.join(', ?')}\\}`, 'y');
}
