import { advise, cutNesting, limits, parseJson, repeatsProperty, type ValueFormat } from '@red/core/internal';
import { notUtf8 } from '../csv/lines.js';
import { sourceError } from '../files/source-error.js';
import { suggestsDecimalComma } from '../tables/decimal-mark.js';
import { FlatShape } from './flat-shape.js';
import { isRecord, repeatedProperty } from './json-record.js';

/** Checks that each line is a JSON object, and gathers the names, so that a load parses only the lines that have changed. */
export class LineSurvey {
  readonly header: string[] = [];
  readonly valueFormat: { -readonly [Key in keyof ValueFormat]: ValueFormat[Key] };
  readonly #fileName: string | undefined;
  readonly #names = new Set<string>();
  #usual: FlatShape | undefined;

  constructor(fileName: string | undefined, valueFormat: ValueFormat) {
    this.#fileName = fileName;
    this.valueFormat = { ...valueFormat };
  }

  /** `text` has one character for each of `bytes`. */
  check(bytes: Buffer, text: string, start: number, end: number, line: number): void {
    if (this.#usual?.fits(text, start, end)) return;
    const json = bytes.toString('utf8', start, end);
    const record = this.#parse(json, line);
    if (repeatsProperty(json, record)) {
      const { problem, advice } = repeatedProperty;
      throw sourceError('INVALID_JSON', { fileName: this.#fileName, line }, `an object ${problem}`, advice);
    }
    const names = Object.keys(record);
    for (const name of names) {
      if (!this.#names.has(name)) this.#addName(name, line);
      if (suggestsDecimalComma(record[name])) this.valueFormat.decimalMark ??= 'unknown';
    }
    this.#usual ??= new FlatShape(names);
  }

  /** The values of a checked line, in the order of the header. What it lacks is undefined. */
  values(line: string): unknown[] {
    const values = this.#usual?.split(line);
    if (values?.length === this.header.length) return values;
    const record = parseJson(line) as Record<string, unknown>;
    return this.header.map((name) => (Object.hasOwn(record, name) ? record[name] : undefined));
  }

  #parse(text: string, line: number): Record<string, unknown> {
    const place = { fileName: this.#fileName, line };
    let cause: unknown;
    try {
      const value: unknown = JSON.parse(cutNesting(text));
      if (isRecord(value)) return value;
    } catch (error) {
      cause = error;
    }
    // UTF-16 without a byte order mark can pass as UTF-8 that is full of NULs.
    if (line === 1 && text.includes('\0')) throw notUtf8(place);
    const advice = advise`Fetch it again, or mend it: JSON has no NaN, comments or trailing commas. For an array, ${{ kind: 'reader', format: 'json' }}`;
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
