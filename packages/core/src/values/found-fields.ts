import { type ByteBlock, indexOfEither } from './byte-block.js';
import { parseJson } from './json.js';

/** How a field is written. Its range of bytes leaves out the quotes of `quoted` and `doubled`. */
export const fieldKinds = {
  /** A string, which its bytes spell as they are. */
  bare: 0,
  /** The same, in quotes. */
  quoted: 1,
  /** A string in quotes, in which each quote is doubled. */
  doubled: 2,
  /** A number, `true` or `false` in JSON. */
  literal: 3,
  /** NULL. The range is whatever stands for it. */
  null: 4,
  /** Any other JSON value. */
  json: 5,
  /** A property that the record lacks. */
  absent: 6,
} as const;

/** The text of a record around its fields, as staging keeps it. */
export interface RecordFrame {
  readonly before: readonly string[];
  readonly end: string;
  readonly delimiter: string;
}

/** Finds a record's fields among its bytes, so that a load need not make a string of each. */
export interface FieldFinder {
  /** The fields of the last record. They have the values that `fields` of the extract gives. */
  readonly found: FoundFields;
  /** Set where each record that `find` takes is this frame with its fields in it. */
  readonly frame?: RecordFrame | undefined;
  /** False for a record that it does not take, such as one with too few fields. */
  find(block: ByteBlock, start: number, end: number): boolean;
}

/** The `fields` of an extract. The finder hangs on the function, so that it is gone from a copy that splits in its own way. */
export interface SplitFields {
  (record: string): unknown[];
  /** Call it once the header is complete. */
  finder?: () => FieldFinder | undefined;
}

const [quote, backslash] = [0x22, 0x5c];

/** Where the fields of one record lie, by their place in the header. */
export class FoundFields {
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly kinds: Uint8Array;

  constructor(
    readonly width: number,
    private readonly readJson: (text: string) => unknown = parseJson,
  ) {
    this.starts = new Int32Array(width);
    this.ends = new Int32Array(width);
    this.kinds = new Uint8Array(width);
  }

  set(place: number, kind: number, start: number, end: number): void {
    this.kinds[place] = kind;
    this.starts[place] = start;
    this.ends[place] = end;
  }

  /** Sets a field that is one valid JSON value. */
  setJson(place: number, block: ByteBlock, start: number, end: number): void {
    const first = String.fromCharCode(block.bytes[start] as number);
    if (first === '"') {
      const at = indexOfEither(block.view, quote, backslash, start + 1, end);
      if (at === end - 1) this.set(place, fieldKinds.quoted, start + 1, at);
      else this.set(place, fieldKinds.json, start, end);
    } else if (first === 'n') this.set(place, fieldKinds.null, start, end);
    else this.set(place, first === '{' || first === '[' ? fieldKinds.json : fieldKinds.literal, start, end);
  }

  value(place: number, bytes: Buffer): unknown {
    const kind = this.kinds[place];
    if (kind === fieldKinds.null) return null;
    if (kind === fieldKinds.absent) return undefined;
    const text = bytes.toString('utf8', this.starts[place], this.ends[place]);
    if (kind === fieldKinds.bare || kind === fieldKinds.quoted) return text;
    return kind === fieldKinds.doubled ? text.replaceAll('""', '"') : this.readJson(text);
  }
}
