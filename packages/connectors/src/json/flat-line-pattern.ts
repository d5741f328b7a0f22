import { jsonNumber } from './json-record.js';

const plainText = String.raw`[^"\\\0-\x1f]*`;
/** A string that could be a number with a decimal comma is left to the parser. */
const string = String.raw`"(?![^"a-zA-Z,]*(?:,\d|\.\d{3}\.))${plainText}(?:\\["\\/bfnrt]${plainText}|\\u[\da-fA-F]{4}${plainText})*"`;
const literal = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;
/** Longer lines could overflow the patterns' stack. */
const maxLineLength = 10_000;
const maxNames = 200;

/**
 * The fast path of JSON Lines. In most files each line has the same names in the same order, and no nested value.
 * A regular expression checks and splits such a line much faster than a parser. Any other line goes to the parser.
 */
export class FlatLinePattern {
  readonly #check: RegExp;
  readonly #split: RegExp;

  constructor(names: readonly string[]) {
    const pattern = (encoding: 'latin1' | 'utf8', value: string): string => {
      const members = names.slice(0, maxNames).map((name) => {
        const key = Buffer.from(JSON.stringify(name)).toString(encoding);
        return `${key.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}: ?${value}`;
      });
      return `\\{${members.join(', ?')}\\}`;
    };
    this.#check = new RegExp(pattern('latin1', `(?:${string}|${literal})`), 'y');
    this.#split = new RegExp(`^${pattern('utf8', String.raw`(?:"([^"\\]*)"|(${literal}))`)}$`);
  }

  /** Whether the line is valid JSON of this form. `text` is decoded as Latin-1. */
  matches(text: string, start: number, end: number): boolean {
    this.#check.lastIndex = start;
    return end - start < maxLineLength && this.#check.test(text) && this.#check.lastIndex === end;
  }

  /** The values of a checked line, in the order of the names. */
  split(line: string): unknown[] | undefined {
    const match = this.#split.exec(line);
    if (!match) return undefined;
    const values: unknown[] = [];
    for (let group = 1; group < match.length; group += 2) {
      const other = match[group + 1];
      if (other === undefined) values.push(match[group]);
      else if (other === 'true' || other === 'false') values.push(other === 'true');
      else values.push(other === 'null' ? null : jsonNumber(other));
    }
    return values;
  }
}
