import {
  advise,
  cutNesting,
  type FieldFinder,
  limits,
  parseJson,
  repeatsProperty,
  type ValueFormat,
} from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { notUtf8 } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import type { FoundRecords } from '../files/record-batches.js';
import { suggestsDecimalComma } from '../layout/decimal-mark.js';
import { pickRecords } from '../layout/pick-records.js';
import { findLines } from './find-lines.js';
import { FlatLinePattern } from './flat-line-pattern.js';
import { brokenJsonAdvice, isRecord, repeatedProperty } from './json-record.js';
import { lineFinder } from './line-finder.js';

/** `findRecords` checks every line and collects the header. A load calls `values` only for the lines that have changed. */
export class LineParser {
  readonly header: string[] = [];
  readonly #names = new Set<string>();
  #firstLinePattern: FlatLinePattern | undefined;
  #isSpaced: boolean | undefined;

  constructor(
    readonly fileName: string | undefined,
    readonly valueFormat: { -readonly [Key in keyof ValueFormat]: ValueFormat[Key] },
  ) {}

  /** Finds the lines of a chunk that are neither blank nor `null`. `text` is `bytes` decoded as Latin-1. */
  findRecords(chunk: Chunk, text: string, line: number): FoundRecords {
    const nullLines = new Set<number>();
    const found = findLines(chunk, text, line, this.fileName, (start, end, at) => {
      if (this.#firstLinePattern?.matches(text, start, end)) return;
      const json = chunk.bytes.toString('utf8', start, end);
      if (/^null[ \t]*$/.test(json)) nullLines.add(at);
      else this.#check(json, at);
    });
    if (nullLines.size === 0) return found;
    const { batch } = found;
    return { ...found, batch: pickRecords(batch, (index) => !nullLines.has(batch.lines[index] as number)) };
  }

  #check(json: string, line: number): void {
    const record = this.#parse(json, line);
    if (repeatsProperty(json, record)) {
      const { problem, advice } = repeatedProperty;
      throw fileError('INVALID_JSON', { fileName: this.fileName, line }, `an object ${problem}`, advice);
    }
    const names = Object.keys(record);
    for (const name of names) {
      if (!this.#names.has(name)) this.#addName(name, line);
      if (suggestsDecimalComma(record[name])) this.valueFormat.decimalMark ??= 'unknown';
    }
    this.#firstLinePattern ??= new FlatLinePattern(names);
    this.#isSpaced ??= json.startsWith(`{${JSON.stringify(names[0])}: `);
  }

  finder(): FieldFinder {
    return lineFinder(this.header, this.#isSpaced ?? false);
  }

  /** The values of a checked line, in the order of the header. A missing property is undefined. */
  values(line: string): unknown[] {
    const values = this.#firstLinePattern?.split(line);
    if (values?.length === this.header.length) return values;
    const record = parseJson(line) as Record<string, unknown>;
    return this.header.map((name) => (Object.hasOwn(record, name) ? record[name] : undefined));
  }

  #parse(text: string, line: number): Record<string, unknown> {
    const location = { fileName: this.fileName, line };
    let cause: unknown;
    try {
      const value: unknown = JSON.parse(cutNesting(text));
      if (isRecord(value)) return value;
    } catch (error) {
      cause = error;
    }
    // UTF-16 without a byte order mark can be valid UTF-8, but is full of NULs.
    if (line === 1 && text.includes('\0')) throw notUtf8(location);
    const advice = advise`${brokenJsonAdvice}. For an array, ${{ kind: 'reader', format: 'json' }}`;
    throw fileError('INVALID_JSON', location, 'the line is not one whole JSON object', advice, cause);
  }

  #addName(name: string, line: number): void {
    if (this.header.length === limits.columns) {
      const problem = `the records have more than ${limits.columns} properties`;
      throw fileError('LIMIT_EXCEEDED', { fileName: this.fileName, line }, problem, 'Export fewer');
    }
    this.#names.add(name);
    this.header.push(name);
  }
}
