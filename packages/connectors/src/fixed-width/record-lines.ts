import type { RedError } from '@red/core';
import { limits } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { afterLineEnd, CharacterFinder, recordTooLong } from '../files/lines.js';
import type { Chunk } from '../files/open-content.js';
import type { FoundRecords } from '../files/record-batches.js';
import { isCompletionTime, isRuler, statedRows } from './rulers.js';
import type { Layout } from './table-under.js';
import { withoutLineMarks } from './top-lines.js';

/** Matches every line that may be no record, and few others. The text is decoded as Latin-1. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: DOS ends a file with Ctrl-Z.
const mayBeOther = /[ \t]*(?:[\r\n\f\x1a(=+:\xe2\xef]|-[- ]|\|[ :]*-|\d+ rows? |Completion time|Time: |$)/y;

/** Finds the lines that are records. It passes over rulers, repeated headers and the count under a database's answer. */
export class RecordLines {
  readonly #header: string | undefined;
  readonly #headerBytes: string;
  #hasRuler = false;
  /** The records since the last count. */
  #count = 0;
  #hasEnded = false;
  #endsInRecord = false;

  constructor(
    private readonly layout: Layout,
    private readonly fileName: string | undefined,
  ) {
    // In a file with one column, a value can be equal to the column's name.
    this.#header = layout.header.length > 1 ? layout.headerLine?.text.trimEnd() : undefined;
    this.#headerBytes = Buffer.from(this.#header ?? '\n').toString('latin1');
  }

  findRecords({ bytes, last }: Chunk, text: string, line: number): FoundRecords {
    const lineFeeds = new CharacterFinder(text, '\n');
    const returns = new CharacterFinder(text, '\r');
    const [starts, ends, lines]: [number[], number[], number[]] = [[], [], []];
    for (let start = 0, end = 0; start < text.length; start = afterLineEnd(text, end), line++) {
      end = Math.min(lineFeeds.from(start), returns.from(start));
      if (end - start > limits.recordBytes) throw recordTooLong({ fileName: this.fileName, line });
      mayBeOther.lastIndex = start;
      if (mayBeOther.test(text) || text.startsWith(this.#headerBytes, start)) {
        const whole = bytes.toString('utf8', start, end);
        const content = withoutLineMarks(whole);
        if (this.#passesOver(content, line)) continue;
        start += Buffer.byteLength(whole.slice(0, whole.length - content.length));
      }
      if (this.#hasEnded)
        throw this.#refusal(line, 'more text follows the end of the table', 'Keep one table in a file');
      this.#count++;
      this.#endsInRecord = true;
      starts.push(start);
      ends.push(end);
      lines.push(line);
    }
    if (last && this.layout.hasTopBorder && this.#endsInRecord)
      throw this.#refusal(
        undefined,
        'it is cut off before the border under the table',
        'Fetch or export it again',
      );
    return { batch: { bytes, starts, ends, lines }, rest: bytes.subarray(text.length), line };
  }

  #passesOver(text: string, line: number): boolean {
    if (text.trim() === '') return true;
    if (text.trimEnd() === this.#header) {
      this.#hasEnded = false;
      return true;
    }
    if (isRuler(text)) {
      this.#hasRuler = true;
      this.#endsInRecord = false;
      return true;
    }
    const stated = this.#hasRuler ? statedRows(text) : undefined;
    if (stated === undefined) return this.#hasRuler && isCompletionTime(text);
    if (stated !== this.#count) {
      const problem = `it counts ${stated} rows, and ${this.#count} lines are above`;
      throw this.#refusal(line, problem, 'If a value has several lines, export the table as CSV');
    }
    this.#count = 0;
    this.#hasEnded = true;
    return true;
  }

  #refusal(line: number | undefined, problem: string, advice: string): RedError {
    return fileError('INVALID_FIXED_WIDTH', { fileName: this.fileName, line }, problem, advice);
  }
}
