import { RedError } from '@red/core';
import { limits, parseJson } from '@red/core/internal';
import { valueAsJson } from './field-json.js';

const separator = '\x1f';
/** Marks a field that holds JSON. By itself, it stands for a property that the object lacks. */
const tag = '\x1e';
/** A control character, a quote, a backslash or a surrogate. */
const needsJson = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

function fieldOf(value: unknown): string {
  return typeof value === 'string' && !needsJson.test(value) ? value : tag + valueAsJson(value);
}

function valueIn(field: string): unknown {
  if (field[0] !== tag) return field;
  return field === tag ? undefined : parseJson(field.slice(1));
}

/**
 * Writes objects as lines of fields and reads them back, so that they take the same way through a load as the lines
 * of a file. The header is every property name seen so far. JSON would be twice as long, and twice as slow.
 */
export class ObjectRecords {
  readonly header: string[] = [];
  readonly #places = new Map<string, number>();
  readonly #memberStarts: string[] = [];

  write(record: unknown, line: number): string {
    if (typeof record !== 'object' || record === null || Array.isArray(record)) {
      throw new RedError('SOURCE_FAILED', `Record ${line} is not an object. History is unchanged.`, {
        details: { line },
      });
    }
    const { header } = this;
    const fields = new Array<string>(header.length || 1).fill(tag);
    let index = 0;
    for (const name in record) {
      if (!Object.hasOwn(record, name)) continue;
      const place = name === header[index] ? index : this.#placeOf(name, line);
      fields[place] = fieldOf((record as Record<string, unknown>)[name]);
      index++;
    }
    const text = fields.join(separator);
    if (text.length > limits.recordBytes)
      throw tooLarge(`Record ${line} is over ${limits.recordBytes} bytes`, line);
    return text;
  }

  /** Adds names that the source has, whether or not a record had them. */
  declare(names: readonly string[]): void {
    for (const name of names) this.#placeOf(name, 1);
  }

  /** A property that the object lacks is `undefined`. */
  fields(text: string): unknown[] {
    const fields = text.split(separator);
    return this.header.map((_, place) => valueIn(fields[place] ?? tag));
  }

  asJson(text: string): string {
    const members: string[] = [];
    text.split(separator).forEach((field, place) => {
      const start = this.#memberStarts[place] as string;
      if (field !== tag) members.push(field[0] === tag ? start + field.slice(1) : `${start}"${field}"`);
    });
    return `{${members.join(',')}}`;
  }

  #placeOf(name: string, line: number): number {
    const known = this.#places.get(name);
    if (known !== undefined) return known;
    if (this.header.length === limits.columns)
      throw tooLarge(`The records have over ${limits.columns} properties`, line);
    this.#places.set(name, this.header.length);
    this.#memberStarts.push(`${JSON.stringify(name)}:`);
    return this.header.push(name) - 1;
  }
}

function tooLarge(what: string, line: number): RedError {
  return new RedError('LIMIT_EXCEEDED', `${what}. History is unchanged.`, { details: { line } });
}
